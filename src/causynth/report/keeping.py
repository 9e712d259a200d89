"""What the report says of calibration: what was kept, what was blurred, and what follows."""

import math

from causynth.synthesis.calibration.targets import Calibration


def what_was_kept(calibration: Calibration | None) -> dict[str, str]:
    """Sentences under their headings. They name columns, and quote no value."""
    if calibration is None:
        return {
            "Not calibrated": "Every answer is the fitted model's, which shrinks weak dependence "
            "towards none. A modest real finding may be missing."
        }
    kept = _of_table(calibration)
    for name, linked in calibration.linked.items():
        of_rows = _of_table(linked.rows)
        kept |= {f"{title}, in {name}": sentence for title, sentence in of_rows.items()}
        if linked.counts.lines:
            noise = linked.counts.blur.noise
            how = f"Blurred {_by(noise)}" if noise else "Kept"
            kept[f"The numbers of rows in {name}"] = f"{how}: their regression on the parent."
    return kept


def _of_table(calibration: Calibration) -> dict[str, str]:
    exact = list(calibration.declared)
    blurred = []
    left = ["curves, interactions, rare levels and all else"]
    blur = calibration.blur
    if not calibration.is_within_budget:
        left.insert(
            0, "means and correlations, which no tolerable blur could hide so few people in"
        )
    elif calibration.lines and blur.is_exact:
        exact.append("the slopes of linear regressions between columns, and each column's spread")
        if blur.noise_of_means:
            blurred.append(f"the columns' means, {_by(blur.noise_of_means)}")
        else:
            exact.append("the columns' means")
    elif calibration.lines:
        blurred = _blurred(calibration)
    if calibration.lines:
        left.append("lone extreme values, which are pulled in before any mean or spread is taken")
    if calibration.leaves_computed:
        left.append("computed columns, which only follow their sources")
    if count := len(calibration.likeness) + len(calibration.slopes_within):
        exact.append(f"{count} slopes over time or correlations, within people or groups")
    if calibration.contrasts:
        count = len(calibration.contrasts)
        exact.append(f"the {count} differences between subgroups that the model missed most")
    if any(line.unrelated for line in calibration.lines):
        left.append("pairs of columns that the graph or the randomisation keeps apart")
    parts = {"Kept without blur": exact, "Blurred": blurred, "As the model has them": left}
    return {title: _sentence(phrases) for title, phrases in parts.items() if phrases}


def how_to_analyse(people: float, datasets: int, real_rows: int, if_undeclared: int) -> list[str]:
    """`people` is the number in one synthetic table, since `real_rows` counts each person once."""
    is_blurred = if_undeclared < real_rows
    worth = f"However many rows there are, they tell as much as {real_rows:,} real people do"
    if is_blurred:
        worth += f" of a declared answer, and after the blur {if_undeclared:,} of any other"
    if datasets > 1:
        return [
            f"{worth}.",
            "Run your analysis on each table, and give the estimates and their standard errors to "
            "causynth.combine, with that number as real_rows, and the number of people in a table "
            "as synthetic_rows.",
        ]
    factors = f"{math.sqrt(people / if_undeclared):.2f}"
    if is_blurred:
        factors += f", or that of a declared answer by {math.sqrt(people / real_rows):.2f}"
    return [
        f"{worth}.",
        f"Analyse the table as you would the real one, and multiply each standard error by "
        f"{factors}.",
        "For what is left to the model, causynth.combine also allows for the luck of the draw.",
    ]


def _blurred(calibration: Calibration) -> list[str]:
    blur = calibration.blur
    phrases = []
    if blur.noise:
        phrases.append(f"spreads and the slopes of linear regressions, {_by(blur.noise)}")
    if blur.noise_of_means:
        phrases.append(f"means, {_by(blur.noise_of_means)}")
    of_visits = calibration.blur_of_visits
    favoured = "the outcome" if calibration.favours_outcome else "what changes within people"
    if of_visits and of_visits.noise < blur.noise:
        how = f"only {_by(of_visits.noise)}" if of_visits.noise else "not at all"
        effects = ", and the slopes on the treatment," if calibration.favours_effects else ""
        phrases.append(f"but those of {favoured}{effects} {how}")
    if calibration.dropped_slopes:
        slopes = sum(len(line.inputs) for line in calibration.lines)
        under = f"{blur.threshold:.1f} standard errors"
        if of_visits and of_visits.threshold < blur.threshold:
            under += f" ({of_visits.threshold:.1f} for {favoured})"
        phrases.append(
            f"the {calibration.dropped_slopes:,} of {slopes:,} direct relations between columns "
            f"that came out under {under}, which are set to none"
        )
    if calibration.precedent.changed_people is not None and blur.noise:
        phrases.append("this also hides the people who changed since an earlier release")
    return phrases


def _by(noise: float) -> str:
    return f"by noise of {noise:.2f} standard errors"


def _sentence(phrases: list[str]) -> str:
    text = "; ".join(phrases)
    return f"{text[0].upper()}{text[1:]}."
