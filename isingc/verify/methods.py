"""The four methods, and the choice among them."""

from dataclasses import replace
from numbers import Integral

import numpy as np

from isingc.artifact import Artifact
from isingc.errors import InputError, LimitError
from isingc.ir.numbers import Array
from isingc.limits import MAX_ENUMERATED_BITS, MAX_EXACT_WIDTH, MAX_TRUTH_TABLE_ROWS
from isingc.penalties.weight_rules import bound_weights
from isingc.penalties.weight_rules.lagrangian import bound_by_lagrangian
from isingc.verify.gadgets import check_gadgets, unguarded
from isingc.verify.landscape import Lowest
from isingc.verify.referee import Referee
from isingc.verify.result import Counterexample, RefutedError, Verification, listed
from isingc.verify.spot_checks import annealed, spot_check

ENUMERATION, DECOMPOSITION, SOLVER, GADGETS = METHODS = (
    "enumeration",
    "tree decomposition",
    "CP-SAT",
    "gadget by gadget",
)

_MOST_TRUTH_TABLE_WORK = 2**29
_NAMES_SHOWN = 5


def verify(artifact: Artifact, *, method: str | None = None, seed: int = 0) -> Verification:
    """Checks the BQM against the interpreter, in both directions.

    Args:
        method: One of `METHODS`. The default is the first that reaches the model.
        seed: Fixes the samples of the last two methods.
    """
    if method is not None and method not in METHODS:
        raise InputError(f"the method must be one of {', '.join(map(repr, METHODS))}, not {method!r}")
    if not (isinstance(seed, Integral) and int(seed) >= 0):
        raise InputError(f"the seed must be a whole number of 0 or more, not {seed!r}")
    referee = Referee(artifact)
    landscape, rows = referee.landscape, _truth_table_rows(referee)
    lowest = None if method not in (None, ENUMERATION) else landscape.enumerated(referee.band)
    chosen = ENUMERATION if lowest else DECOMPOSITION
    if lowest is None and method in (None, DECOMPOSITION):
        lowest = landscape.decomposed(referee.band)
    try:
        faithful = (_check_truth_table(referee, rows),) if rows and (lowest or method is None) else ()
        if faithful and not referee.feasible:
            claim = f"none of the {rows:,} assignments is feasible, so no sample decodes as feasible"
            return Verification(ENUMERATION if method is None else method, (claim,))
        if faithful and lowest:
            referee.check_lowest(lowest)
            if lowest.is_complete:
                return Verification(chosen, (_soundness(referee, lowest, referee.optimality), *faithful))
    except RefutedError as error:
        return Verification(chosen if lowest else GADGETS, counterexample=error.counterexample)
    if method not in (None, SOLVER, GADGETS):
        raise _out_of_reach(method)
    try:
        checked = _by_gadgets(referee, lowest, [*faithful], np.random.default_rng(seed))
    except RefutedError as error:
        return Verification(method or GADGETS, counterexample=error.counterexample)
    if method == GADGETS or not checked.ok:
        return replace(checked, method=method or GADGETS)
    return _by_solver(referee, checked, seed, insists=method == SOLVER)


def _by_solver(referee: Referee, checked: Verification, seed: int, insists: bool) -> Verification:
    """Proves what the last method only samples. If that is out of reach, what has been proved is kept."""
    from isingc.verify.equivalence.proof import prove_equivalence

    try:
        claims, is_complete = prove_equivalence(referee, seed)
    except RefutedError as error:
        return Verification(SOLVER, counterexample=error.counterexample)
    proved = (*checked.proved, *claims)
    if is_complete and not _weak_weights(referee):
        return Verification(SOLVER, proved)
    if insists:
        raise LimitError(
            f"{SOLVER} does not reach this model within its limit of work",
            hint="leave the choice of method to `verify`",
        )
    return replace(checked, proved=proved)


def _out_of_reach(method: str | None) -> LimitError:
    return LimitError(
        f"{method} does not reach this model: the limits are {MAX_TRUTH_TABLE_ROWS:,} assignments (fewer in a long "
        f"program), about as many ground states, and {MAX_ENUMERATED_BITS} bits or a treewidth of {MAX_EXACT_WIDTH}",
        hint="leave the choice of method to `verify`",
    )


def _truth_table_rows(referee: Referee) -> int | None:
    counts = referee.program.level_ranges[1]
    if np.log2(counts).sum() > 40:
        return None
    rows = int(counts.prod())
    return rows if rows <= MAX_TRUTH_TABLE_ROWS and rows * referee.work <= _MOST_TRUTH_TABLE_WORK else None


def _check_truth_table(referee: Referee, rows: int) -> str:
    """Returns what that proves."""
    first, counts = (column[:, None] for column in referee.program.level_ranges)
    strides = np.cumprod(counts)[:, None] // counts
    for batch in referee.batches(rows):
        referee.check_assignments(first + np.arange(batch.start, batch.stop) // strides % counts)
    return f"each feasible assignment ({referee.feasible:,} of {rows:,}) has a state whose energy is its objective"


def _soundness(referee: Referee, lowest: Lowest, quality: str) -> str:
    count = f"({lowest.bits.shape[1]:,} among {lowest.extent})"
    if referee.program.objective:
        return f"each ground state {count} is feasible and {quality}, with the right outputs"
    return f"each state of energy 0 {count} is a row of the truth table, and any other costs at least 1"


def _by_gadgets(referee: Referee, lowest: Lowest | None, proved: list[str], rng: np.random.Generator) -> Verification:
    """`lowest`, if it is known, can refute the model or stand in for the weights' bounds."""
    unweighted, unproved, feasible_before = referee.lowering.unweighted, [], referee.feasible
    _check_assembly(referee)
    tally = check_gadgets(unweighted, rng)
    proved.append("the BQM is the objective plus the weighted gadgets")
    if kinds := ", ".join(f"{count:,} {kind}" for kind, count in tally.proved.items() if count):
        proved.append(f"each gadget costs 0 where it is right and at least 1 where it is wrong ({kinds})")
    if tally.unproved:
        unproved.append(f"no proof reaches the gadgets {listed(tally.unproved, _NAMES_SHOWN)}")
    if missing := unguarded(unweighted):
        unproved.append(f"no gadget enforces {listed(missing, _NAMES_SHOWN)}")

    low_states = annealed(referee, rng)
    if lowest:
        low_states = np.hstack([lowest.bits[:, :1], low_states])
    tried, best_state = spot_check(referee, low_states, rng)
    if lowest and referee.feasible:
        referee.check_lowest(lowest)
    feasible = referee.feasible - feasible_before
    sampled = f"the passes keep the program's meaning, on {tried:,} assignments, of which {feasible:,} are feasible"

    weak = _weak_weights(referee)
    if not weak:
        proved += ["each weight is above its bound, so no ground state breaks a gadget"] * bool(unweighted.gadgets)
    elif lowest and lowest.is_complete and referee.feasible:
        proved.append(_soundness(referee, lowest, "no worse than any sampled assignment"))
    else:
        unproved.append(f"weights are not above their bounds: {weak}")
    counterexample = _refutation(referee, best_state) if unproved and referee.feasible else None
    return Verification(GADGETS, tuple(proved), (sampled,), tuple(unproved), counterexample)


def _check_assembly(referee: Referee) -> None:
    """Bit for bit, against the gadgets multiplied out afresh."""
    actual, expected = referee.artifact.bqm, referee.lowering.bqm()
    linear, (rows, cols, couplers), offset = (actual - expected).to_numpy_vectors(sort_labels=False)
    differences = [np.zeros((int(offset != 0), 0)), np.argwhere(linear), np.column_stack([rows, cols])[couplers != 0]]
    places = next((each[0] for each in differences if len(each)), None)  # the fewest bits that show a difference
    if places is None:
        return
    sample = {label: int(place in places) for place, label in enumerate(referee.artifact.labels)}
    reason = (
        f"a state has the energy {actual.energy(sample):.17g}, "
        f"where the objective and the weighted gadgets add up to {expected.energy(sample):.17g}"
    )
    raise RefutedError(Counterexample(reason, sample))


def _weak_weights(referee: Referee) -> str:
    """By bounds that are worked out afresh."""
    lowering = referee.lowering
    unweighted, weights = lowering.unweighted, lowering.weights
    bounds = bound_weights(unweighted).values
    if (
        lowering.bias_bits and (weights <= bounds).any()
    ):  # the Lagrangian rule holds for all items together, or for none
        bounds = min(bounds, bound_by_lagrangian(unweighted), key=lambda each: np.count_nonzero(weights <= each))
    is_weak = weights <= bounds
    if not referee.program.objective:
        is_weak, bounds = weights < unweighted.den, bounds + unweighted.den
    weak = np.flatnonzero(is_weak)
    shown = [
        f"{unweighted.item_name(n)} has {weights[n] / lowering.den:g} for {bounds[n] / lowering.den:g}"
        for n in weak[:3]
    ]
    return ", ".join(shown) + (f" and {len(weak) - 3:,} more" if len(weak) > 3 else "")


def _refutation(referee: Referee, state: Array) -> Counterexample | None:
    """The search is not exhaustive, so this is evidence only where a proof has already failed."""
    try:
        referee.check_states(state, "the lowest state that a search found", must_be_best=True)
    except RefutedError as error:
        return error.counterexample
    return None
