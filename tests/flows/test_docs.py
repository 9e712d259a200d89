"""The manual's examples run, and it mentions every setting."""

import os
import re
import subprocess

import numpy as np
import pytest
from support import BIN, ROOT, first_on_path, latest

from causynth.checks.registry import CHECKS
from causynth.checks.settings import GateSettings
from causynth.reading.settings import ReadSettings
from causynth.studies.trial import simulate_trial
from causynth_flows.job import Compute, Job, read_job

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


PAGES_WITH_PYTHON = [page for page in PAGES if blocks(page, "python")]


@pytest.mark.parametrize("page", PAGES_WITH_PYTHON, ids=lambda page: page.name)
def test_python_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    exec("\n".join(blocks(page, "python")), names)
    assert names.keys() & {"model", "assess", "fit"}


def test_job_files(tmp_path):
    in_manual = [text for page in PAGES for text in blocks(page, "yaml")]
    shipped = [ROOT / "deployments" / name for name in ("trial.yaml", "warehouse.yaml")]
    for text in in_manual + [path.read_text() for path in shipped]:
        (tmp_path / "job.yaml").write_text(text)
        assert read_job(tmp_path / "job.yaml").input


def test_tutorial(prefect_home, tmp_path):
    simulate_trial(1_000, np.random.default_rng(0)).to_csv(tmp_path / "trial.csv", index=False)
    script = "\n".join(blocks(ROOT / "docs" / "tutorial.md", "sh"))
    variables = os.environ | first_on_path(BIN)
    subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=variables, check=True)
    assert latest(tmp_path / "out")
    assert (tmp_path / "untreated.csv").exists()
    assert list((tmp_path / "out-linked" / "release").glob("*/visits.parquet"))


def test_every_check_is_described():
    page = (ROOT / "docs" / "privacy.md").read_text()
    undescribed = [check.id for check in CHECKS if f"`{check.id}" not in page]
    assert undescribed == []


def test_every_setting_is_mentioned():
    manual = "".join(page.read_text() for page in PAGES)
    models = [Job, GateSettings, ReadSettings, Compute]
    names = [name for model in models for name in model.model_fields]
    unmentioned = [name for name in names if not re.search(rf"[`.]{name}`", manual)]
    assert unmentioned == []


def test_every_link_leads_to_a_file():
    for page in PAGES:
        links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
        broken = [link for link in links if not (page.parent / link).exists()]
        assert broken == [], page.name
