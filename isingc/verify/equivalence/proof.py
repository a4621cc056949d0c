"""The two directions of the proof, within a budget of work."""

from contextlib import suppress
from typing import NamedTuple

from isingc.circuit.affine import Affine
from isingc.circuit.gates import Gate
from isingc.circuit.polarity import polarities
from isingc.clock import Clock
from isingc.errors import InfeasibleError, LimitError, PrecisionError
from isingc.exact.task import Task
from isingc.verify.equivalence import faithfulness, soundness
from isingc.verify.equivalence.lemmas import prove_lemmas
from isingc.verify.equivalence.miter import Miter
from isingc.verify.equivalence.objectives import claim_objective
from isingc.verify.items import Item, Items
from isingc.verify.referee import Referee

_WORK = 3.0  # for each direction, in CP-SAT's deterministic seconds, so that the verdict does not depend on the machine
_MOST_TERMS = 100_000  # of the program, the penalties and the objective; a larger model takes seconds just to state


class Proof(NamedTuple):
    claims: list[str]
    is_complete: bool


def prove_equivalence(referee: Referee, seed: int) -> Proof:
    """Call this once each gadget is proved. Raises RefutedError if the interpreter confirms an exception."""
    model, claims = referee.lowering.unweighted, list[str]()
    if referee.work + len(model.penalty.left.cols) + model.objective.upper.nnz > _MOST_TERMS:
        return Proof([], False)
    needs = polarities(model.circuit)
    batches = [Items(model.circuit, gadget, needs) for gadget in model.gadgets]
    items = [batch[number] for batch in batches for number in range(batch.gadget.count)]
    clock, is_complete = Clock(), False
    with suppress(InfeasibleError, LimitError, PrecisionError):  # the program has no answer, or too many digits
        task = Task(referee.program, clock, seed)
        is_complete = all(
            prove(Miter(referee.artifact, task, assumes_feasible, _WORK), referee, items, claims)
            for prove, assumes_feasible in ((_prove_soundness, False), (_prove_faithfulness, True))
        )
    if clock.cancelled:
        raise KeyboardInterrupt
    return Proof(claims, is_complete)


def _prove_soundness(miter: Miter, referee: Referee, items: list[Item], claims: list[str]) -> bool:
    for item in items:
        soundness.hold_zero_penalty(miter, item)
    if miter.prove(soundness.decode_levels(miter)):
        equal = prove_lemmas(miter, are_gates_exact=False)
        if miter.prove([*soundness.claim_feasible(miter), *soundness.claim_outputs(miter)]):
            claims.append("each state that breaks no gadget decodes to a feasible assignment, with the right outputs")
            if _prove_objective(miter, equal, claims, may_exceed=True):
                return True
    if miter.exception:
        referee.check_states(miter.exception[1][:, None], "a state that breaks no gadget")
    return False


def _prove_faithfulness(miter: Miter, referee: Referee, items: list[Item], claims: list[str]) -> bool:
    spelling = [*faithfulness.encode_levels(miter)]
    gates = [item for item in items if isinstance(item.source, Gate)]
    digits = [claim for item in gates for claim in faithfulness.compute_gate(miter, item)]
    if miter.prove(spelling) and miter.prove(faithfulness.claim_decoding(miter)):
        equal = prove_lemmas(miter, are_gates_exact=True)
        costs = (claim for item in items for claim in faithfulness.claim_no_cost(miter, item))
        if miter.prove(digits) and miter.prove(costs):
            claims.append("each feasible assignment has a state that breaks no gadget, and decodes back to it")
            if _prove_objective(miter, equal, claims, may_exceed=False):
                return True
    if miter.exception:
        referee.check_assignments(miter.exception[0][:, None])
    return False


def _prove_objective(miter: Miter, equal: dict[int, Affine], claims: list[str], may_exceed: bool) -> bool:
    claim, tolerance = claim_objective(miter, equal, may_exceed)
    if tolerance > miter.artifact.scales.step / miter.artifact.scale > 0:  # such a claim would say nothing of optima
        return False
    is_proved = miter.prove([claim])
    if is_proved and miter.artifact.program.objective:
        within = f", to within {tolerance:.0e}" if tolerance else ""
        claims.append(f"the energy of such a state is {'at least ' * may_exceed}its objective{within}")
    return is_proved
