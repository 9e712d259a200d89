"""What the blur sets to none, the model must not learn either.

A choice among the model's rows can undo only part of hundreds of small slopes. The rest would be
the real table's luck, which is just what tracing looks for.
"""

from itertools import product

from causynth.records import Name
from causynth.synthesis.calibration.real_tables import RealTable
from causynth.synthesis.calibration.targets import Calibration
from causynth.synthesis.plans import Plan


def pruned(plan: Plan, table: RealTable, calibration: Calibration) -> Plan:
    """Parents that an edge vouches for stay, since they may act in ways that no slope shows."""
    has_slope = _slopes_between_nodes(table, calibration)

    def is_dropped(parent: Name, child: Name) -> bool:
        if parent in table.treatment or {parent, child} <= table.analysed:
            return False
        return not has_slope.get(frozenset((parent, child)), calibration.is_within_budget)

    return plan.without_doubtful(is_dropped)


def _slopes_between_nodes(
    table: RealTable, calibration: Calibration
) -> dict[frozenset[Name], bool]:
    """For each pair that a line has, whether any slope between them is left."""
    sources = [table.sample.schema.sources[each.column] for each in calibration.variables]
    has_slope: dict[frozenset[Name], bool] = {}
    for nodes, line in zip(sources, calibration.lines, strict=True):
        for position, slope in zip(line.inputs, line.slopes, strict=True):
            for pair in map(frozenset, product(nodes, sources[position])):
                has_slope[pair] = has_slope.get(pair, False) or bool(slope)
    return has_slope
