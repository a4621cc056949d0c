"""The rules, one to a file. Each takes the `State`, keeps every feasible assignment, and says how much it changed."""

from collections.abc import Callable

from isingc.presolve.rules.bound_atoms import bound_atoms
from isingc.presolve.rules.drop_met_rows import drop_met_rows
from isingc.presolve.rules.exclude_values import exclude_values
from isingc.presolve.rules.filter_values import filter_values
from isingc.presolve.rules.link_marks import link_marks
from isingc.presolve.rules.open_extremes import open_extremes
from isingc.presolve.rules.recognise_one_hot import recognise_one_hot
from isingc.presolve.rules.substitute_defined import substitute_defined
from isingc.presolve.rules.tighten_bounds import tighten_bounds
from isingc.presolve.state import State

Rule = Callable[[State], int]

# These narrow domains, cheapest first. Whenever one does, the list starts again.
PROPAGATORS: tuple[Rule, ...] = (link_marks, tighten_bounds, exclude_values, open_extremes, bound_atoms, filter_values)

# These remove rows and variables, once each, after the domains have settled.
ELIMINATORS: tuple[Rule, ...] = (drop_met_rows, substitute_defined, recognise_one_hot)
