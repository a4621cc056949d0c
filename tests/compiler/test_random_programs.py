import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from promises import check_gadgets, check_promises
from random_programs import random_options, random_program

import isingc as ic


def check_random_program(rng):
    program = random_program(rng)
    options, table = random_options(rng, program), program.truth_table()
    model = ic.parse(program.source)
    try:
        compiled = model.compile(**options)
    except ic.InfeasibleError:
        assert not table, program.source
        return
    except ic.PrecisionError:
        assert "tables" in options or "encodings" in options, "by default, so small a program is always tabulated"
        return
    check_gadgets(compiled, np.random.default_rng(0))
    if table:
        check_promises(compiled, table, has_objective=bool(program.objective))


@settings(max_examples=400)
@given(st.randoms(use_true_random=True))
def test_ground_states_of_random_programs_are_their_optima(rng):
    check_random_program(rng)
