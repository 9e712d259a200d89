"""All of a report's figures but the graph. They need no attack, so they can be drawn meanwhile."""

from typing import Self

from causynth.checks.comparison import Comparison
from causynth.records import Record
from causynth.report import answers
from causynth.report.canvas import Panel
from causynth.report.likeness import likeness_figures, part_to_show
from causynth.synthesis.calibration.targets import Calibration


class Gallery(Record):
    private: dict[str, list[Panel]]
    public: dict[str, list[Panel]]
    shown_people: int | None
    """If the public figures show only some of the real people."""

    @classmethod
    def of(cls, comparison: Comparison, calibration: Calibration | None) -> Self:
        survival = answers.survival_panels(
            comparison.treatment_effect,
            comparison.real_sample,
            comparison.synthetic_sample,
            comparison.declared.min_people,
        )
        of_answers = {
            "effects": list(answers.effect_panels(comparison.effects)),
            "survival": list(survival),
            "analyses": [answers.regression_panel(each) for each in comparison.regressions],
        }
        private = of_answers | likeness_figures(comparison, comparison.real_sample)
        part = part_to_show(comparison, calibration)
        if part is None:
            return cls(private=private, public=private, shown_people=None)
        public = of_answers | likeness_figures(comparison, part)
        return cls(private=private, public=public, shown_people=part.n_people)
