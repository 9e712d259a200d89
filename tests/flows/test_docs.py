"""The manual's examples run, and it mentions every setting."""

import os
import re
import subprocess

import numpy as np
import pytest
from support import BIN, ROOT, latest

from causynth.checks.registry import ATTACK_CHECKS, TABLE_CHECKS
from causynth.checks.settings import GateSettings
from causynth.reading.settings import ReadSettings
from causynth.studies.trial import simulate_trial
from causynth_flows.job import Compute, Job, read_job

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_python_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    exec("\n".join(blocks(page, "python")), names)
    assert names.keys() & {"model", "assess", "fit"}


def test_job_files(tmp_path):
    examples = [ROOT / "deployments" / name for name in ("trial.yaml", "warehouse.yaml")]
    for text in [text for page in PAGES for text in blocks(page, "yaml")] + [
        path.read_text() for path in examples
    ]:
        (tmp_path / "job.yaml").write_text(text)
        assert read_job(tmp_path / "job.yaml").input


def test_tutorial(prefect_home, tmp_path):
    simulate_trial(1_000, np.random.default_rng(0)).to_csv(tmp_path / "trial.csv", index=False)
    script, variables = (
        "\n".join(blocks(ROOT / "docs" / "tutorial.md", "sh")),
        {"PATH": f"{BIN}:{os.environ['PATH']}"},
    )
    subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=os.environ | variables, check=True)
    assert latest(tmp_path / "out")
    assert (tmp_path / "untreated.csv").exists()


def test_every_check_is_described():
    page = (ROOT / "docs" / "privacy.md").read_text()
    assert [
        check.id for check in (*TABLE_CHECKS, *ATTACK_CHECKS) if f"`{check.id}" not in page
    ] == []


def test_settings_and_links():
    manual = "".join(page.read_text() for page in PAGES)
    names = [
        name for model in (Job, GateSettings, ReadSettings, Compute) for name in model.model_fields
    ]
    assert [name for name in names if not re.search(rf"[`.]{name}`", manual)] == []
    links = [
        page.parent / link
        for page in PAGES
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    ]
    assert [link for link in links if not link.exists()] == []
