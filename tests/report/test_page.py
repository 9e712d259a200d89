"""The report in a real browser."""

import base64
import re

import numpy as np
import pytest

from causynth import Synthesizer
from causynth.checks.assessing import compare
from causynth.checks.gate import run_gate
from causynth.checks.questions import question_of
from causynth.checks.registry import CHECKS
from causynth.checks.settings import GateSettings
from causynth.report.page import ReportContext, render_report
from causynth.studies.trial import simulate_trial

OUTCOME = "systolic_blood_pressure_after_twelve_weeks_of_treatment"
PHONE = {"width": 390, "height": 844}


def trial(seed):
    table = simulate_trial(1_500, np.random.default_rng(seed)).drop(columns="patient_id")
    return table.rename(columns={"sbp_12_weeks": OUTCOME}).assign(cost=1_000 * table.age + 7)


@pytest.fixture(scope="module")
def pages():
    real = trial(0)
    declared = Synthesizer(treatment="treated", outcome=OUTCOME, randomized=True)
    pages = {}
    for name, made in {"passed": trial(1), "held": real}.items():
        comparison = compare(real, {"made": made}, trial(2), declared, GateSettings(), None)
        pages[name] = render_report(comparison, run_gate(comparison), ReportContext(1_500)).public
    return pages


@pytest.mark.parametrize("name", ["passed", "held"])
def test_it_fits_a_phone_without_shrinking_its_figures(pages, browser, name):
    page = browser.new_page(viewport=PHONE)
    page.set_content(pages[name])
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    scales = page.eval_on_selector_all("img", "all => all.map(i => i.width / i.naturalWidth)")
    assert len(scales) > 10
    assert min(scales) > 0.95


def test_the_first_screen_says_what_it_is_and_what_it_is_for(pages, browser):
    page = browser.new_page(viewport={"width": 1_280, "height": 720})
    page.set_content(pages["passed"])
    box = page.locator(".summary").bounding_box()
    assert box["y"] + box["height"] < 720
    text = page.locator(".summary").inner_text()
    assert "Made-up data, modelled on 1,500 real people" in text
    assert (
        f"The effect of treated = 1 against 0, on mean {OUTCOME}. The difference in means" in text
    )
    assert "Must not be used for" in text

    page.set_content(pages["held"])
    text = page.locator(".summary").inner_text()
    assert "The table holds real people's rows." in text
    assert "What to do" in text
    assert "Good for" not in text


def test_axes_have_plain_numbers(pages):
    images = re.findall(r"base64,([^\"]+)", pages["passed"])
    drawn = "".join(base64.b64decode(image).decode() for image in images)
    labels = re.findall(r">([^<>]+)</text>", drawn)
    assert any(re.fullmatch(r"\d\d,000", label) for label in labels)
    assert not any(re.search(r"\de[+-]\d", label) for label in labels)


def test_every_check_has_a_question():
    questions = {question_of(f"{check.id}:x").asks for check in CHECKS}
    assert len(questions) == len(CHECKS)
