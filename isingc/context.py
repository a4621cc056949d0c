"""What the stages of the compiler share: the options, the budget for searches, and the log of the rules that fired."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import SupportsInt

from isingc.errors import Location

_TABLE_ROWS = 4_096  # 12 free bits, which take about a millisecond to list
_ENUMERATIONS = 2_000  # so that listing states adds at most about two seconds to a large model


@dataclass(frozen=True)
class Options:
    """The user's choices, and then those that the pipeline varies from one candidate model to the next."""

    goal: str = "qubits"
    encodings: Mapping[str, str] = field(default_factory=dict)  # by variable
    tables: bool = True  # whether states are listed where that serves only to optimise
    presolve: bool = True  # whether the requirements may remove values and variables
    weighted: Collection[str] = ()  # the requirements that keep penalties of their own, since the user weights them
    bias_bits: int | None = None  # every bias must be a signed integer of this width

    search_work: int = 0  # for each kind of search: roughly, the cells of the linear programs that it may solve
    splits_sums: bool = False  # splits and shares sums wherever that saves couplers, though it slows annealing
    tabulates_all: bool = False  # every function becomes a table over its variables, in place of gates
    max_coefficient: int | None = None  # in a row that is squared, slack and constant included; 3 or more

    @property
    def table_rows(self) -> int:
        return _TABLE_ROWS if self.tables else 0


class Budget:
    """Searches are bounded by work, never by the clock, so that a program always gives the same model.

    Each kind of search has its own allowance: otherwise the early ones would starve the late ones on a large model.
    """

    def __init__(self, options: Options) -> None:
        self._left = {
            "enumeration": _ENUMERATIONS if options.tables else 0,
            "fitting": options.search_work,
            "synthesis": options.search_work,
        }
        self.asked: set[str] = set()  # the kinds of search whose allowance may have shaped the model

    def left(self, search: str) -> int:
        self.asked.add(search)
        return self._left[search]

    def spend(self, search: str, work: int = 1) -> bool:
        """Whether a search of this size may run; if so, it is paid for."""
        if work > self.left(search):
            return False
        self._left[search] -= work
        return True


class Log:
    """How often each rule fired, and on which lines. Rules stand in the order in which they first fired."""

    def __init__(self) -> None:
        self.rules: dict[str, Counter[Location | None]] = {}

    def note(self, rule: str, count: SupportsInt = 1, loc: Location | None = None) -> None:
        """`rule` is a few words that a user can look up in the docs, such as `split sums`."""
        if times := int(count):
            self.rules.setdefault(rule, Counter())[loc] += times

    def count(self, rule: str) -> int:
        return self.rules[rule].total() if rule in self.rules else 0

    def copy(self) -> "Log":
        log = Log()
        log.rules = {rule: counts.copy() for rule, counts in self.rules.items()}
        return log


class Context:
    """Of one candidate model. Its log goes on from that of the stages which all candidates share."""

    def __init__(self, options: Options, earlier: Log | None = None) -> None:
        self.options = options
        self.budget = Budget(options)
        self.log = earlier.copy() if earlier else Log()

    def resume(self, options: Options) -> "Context":
        """The same candidate with another `search_work`. Its log goes on, and its enumerations stay spent."""
        context = Context(options, self.log)
        context.budget.spend("enumeration", context.budget.left("enumeration") - self.budget.left("enumeration"))
        return context
