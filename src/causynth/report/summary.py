"""The report's first screen, for a reader who is no statistician."""

from collections.abc import Iterator, Sequence

from causynth.checks.comparison import Comparison
from causynth.checks.findings import Assessment
from causynth.profiling.replaced import replaced_names
from causynth.synthesis.calibration.targets import Calibration
from causynth.text import listed, number_text

MAX_SUMMARISED_EFFECTS = 2
"""More would push the rest off the screen. They are all in their own section."""


def what_it_is(comparison: Comparison, synthetic_rows: int) -> str:
    real = comparison.real
    tables = [real, *(child for _, child in real.descendants())]
    source = f"{real.n_people:,} real people"
    if len(tables) > 1:
        rows = sum(table.n_rows for table in tables)
        source += f", who have {rows:,} rows in {len(tables)} linked tables"
    else:
        source += f" in one table of {real.n_rows:,} rows"
    return (
        f"Made-up data, modelled on {source}. It has {synthetic_rows:,} rows"
        f"{' in its main table' if real.linked else ''}, with columns such as "
        f"{listed(_main_columns(comparison), most=4, counts_rest=False)}."
    )


def what_was_replaced(comparison: Comparison) -> str:
    schema = comparison.schema
    sentences = []
    if replaced := replaced_names(schema):
        sentences.append(f"Fresh ids or placeholders stand in for {listed(replaced)}.")
    if pooled := [column.name for column in schema.columns if column.pooled]:
        fewest = comparison.declared.min_people
        sentences.append(
            f"Values that fewer than {fewest} people have are hidden in {listed(pooled)}."
        )
    return " ".join(sentences) or "No column was found to hold ids or free text."


def good_for(
    comparison: Comparison, assessment: Assessment, calibration: Calibration | None
) -> Iterator[str]:
    yield "Writing and testing analyses, teaching, and a first look at common patterns."
    effects = [effect for effect in assessment.effects if effect.subgroup is None]
    # One figure for each arm says more than two for the first.
    effects = [effect for effect in effects if effect.is_ratio] or effects
    if comparison.undeclared_events:
        effects = []
    for effect in effects[:MAX_SUMMARISED_EFFECTS]:
        if effect.synthetic is not None:
            what = "association" if effect.method == "association" else "effect"
            synthetic, real = (number_text(e.value, 3) for e in (effect.synthetic, effect.real))
            yield (
                f"The {what} of {effect.contrast}. The {effect.estimand} is {synthetic} here and "
                f"{real} in the real data ({effect.unit})."
            )
    if assessment.analyses:
        count = len(assessment.analyses)
        which = "analysis, whose" if count == 1 else f"{count} analyses, whose"
        yield f"The declared {which} results match the real ones."
    tables = calibration.of_all_tables if calibration and calibration.lines else []
    if tables and all(each.is_exact for each in tables):
        where = " of one table or its parent" if comparison.real.linked else ""
        yield f"Averages, and straight-line relations between columns{where}."


def not_for(
    comparison: Comparison, assessment: Assessment, calibration: Calibration | None
) -> Iterator[str]:
    yield "Any decision about a person, or any attempt to find one."
    others = "Other results" if assessment.effects or assessment.analyses else "Results"
    is_blurred = calibration is not None and any(
        not each.blur.is_exact for each in calibration.of_all_tables
    )
    reason = ": they are blurred, to hide who took part" if is_blurred else ""
    yield f"{others} that have not been confirmed on the real data{reason}."
    yield "Rare events, small groups and extreme values."
    if grid := comparison.schema.grid:
        yield (
            f"Courses over time, or errors clustered by {listed(grid)}: "
            "a row does not follow from the one before it."
        )
    if comparison.undeclared_events and assessment.effects:
        yield 'The effect on survival, which was not checked. That needs "event".'
    if differing := [test.column for test in assessment.columns if test.stands_out]:
        yield f"The exact shape of {listed(differing)}, which differs from the real one."


def _main_columns(comparison: Comparison) -> Sequence[object]:
    return list(dict.fromkeys([*comparison.declared.studied, *comparison.compared.names]))
