import random

import numpy as np
import pytest
from promises import check_gadgets, check_promises
from random_array_programs import random_array_program
from random_programs import random_options, random_program

import isingc as ic


def check_program(program, options):
    """Returns the compiled model if all its ground states were listed and right."""
    table, model = program.truth_table(), ic.parse(program.source)
    try:
        compiled = model.compile(**options)
    except ic.InfeasibleError:
        assert not table, program.source
        return None
    except ic.PrecisionError:
        assert options.keys() & {"tables", "encodings", "bits"}, f"so small a program always fits:\n{program.source}"
        return None
    check_gadgets(compiled, np.random.default_rng(0))
    try:
        return compiled if table and check_promises(compiled, table, has_objective=bool(program.objective)) else None
    except AssertionError as error:
        error.add_note(f"{options}\n{program.source}")
        raise


def check_scalar_program(seed):
    rng = random.Random(seed)
    program = random_program(rng)
    return check_program(program, random_options(rng, program))


def check_array_program(seed):
    program = random_array_program(np.random.default_rng(seed))
    return check_program(program, random_options(random.Random(seed), program))


@pytest.mark.parametrize("first", range(0, 200, 50))
def test_ground_states_of_random_programs_are_their_optima(first):
    assert sum(check_scalar_program(seed) is not None for seed in range(first, first + 50)) >= 30


def test_ground_states_of_random_array_programs_are_their_optima():
    models = [*filter(None, map(check_array_program, range(150)))]
    assert len(models) >= 110
