"""Real values and passwords reach no release, message or database of Prefect's."""

import base64
import re
import sqlite3
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sqlalchemy
import yaml
from planted import leaked, planted_table
from prefect.blocks.system import Secret
from support import QUICK, latest, wait_for, write_job

from causynth import InputError, Synthesizer, read_graph
from causynth.data.people import People
from causynth.errors import CausynthError, HeldError
from causynth.profiling.people.identities import Identities
from causynth.studies.trial import simulate_trial
from causynth_flows import Job, discover_graph, synthesize
from causynth_flows.job import read_job

pytestmark = pytest.mark.usefixtures("prefect_home")

PLANTED = {"name": "Zebulon Quixwell", "id": 77120934, "sbp": 98765432, "disease": "Kuru-Jakob"}
SCRIPT = "<script>window.ran=1</script>|[x](y)"


def trial_with_a_script_for_a_header():
    columns = ["patient_id", "age", "smoker", "sbp_baseline"]
    return simulate_trial(400, np.random.default_rng(1))[columns].rename(columns={"smoker": SCRIPT})


def quick_job(folder, **settings):
    return Job(input=str(folder / "t.csv"), out=str(folder / "out"), **settings, **QUICK)


def texts_under(folder):
    """Every file as text: tables as CSV, and a page with its images unpacked."""
    for path in filter(Path.is_file, Path(folder).rglob("*")):
        text = pd.read_parquet(path).to_csv() if path.suffix == ".parquet" else path.read_text()
        images = re.findall(r'svg\+xml;base64,([^"]+)', text)
        yield text + "".join(base64.b64decode(image).decode() for image in images)


def prefect_records(home):
    """What Prefect's database holds about runs, as text."""
    runs = ["flow_run", "flow_run_state", "task_run", "task_run_state"]
    tables = [*runs, "log", "artifact", "events"]
    with sqlite3.connect(f"file:{home}/prefect.db?mode=ro", uri=True) as connection:
        return str([connection.execute(f"select * from {name}").fetchall() for name in tables])


def test_planted_values_stay_private(cli, prefect_home, tmp_path, monkeypatch):
    table = trial_with_a_script_for_a_header()
    table["name"] = [PLANTED["name"], *(f"Person {i}" for i in range(399))]
    table["disease"] = [PLANTED["disease"]] * 2 + ["flu", "cold"] * 199
    table.loc[0, "patient_id"] = PLANTED["id"]
    table.loc[0, "sbp_baseline"] = PLANTED["sbp"]
    table.to_csv(tmp_path / "t.csv", index=False)
    out = tmp_path / "out"

    write_job(tmp_path, **QUICK)
    passed = cli("run t.csv --out out --config job.yaml")
    assert passed.returncode == 0
    release = latest(out)

    write_job(tmp_path, gate={"refits": 1, "max_membership_auc": 0.501})
    held = cli("run t.csv --out out --config job.yaml")
    assert held.returncode == 3
    assert "- Membership inference (" in held.stderr

    def crash_quoting_a_name(_self, real, *_):
        return real.frame["name"].astype(float)

    monkeypatch.setattr(Synthesizer, "train", crash_quoting_a_name)
    with pytest.raises(CausynthError, match='"train" failed with ValueError') as crash:
        synthesize(quick_job(tmp_path, seed=1))
    assert latest(out) == release
    error_file = next(out.glob("private/*/error.txt"))
    assert PLANTED["name"] in error_file.read_text()

    crash_log = "Encountered exception during execution: CausynthError"
    wait_for(lambda: crash_log in prefect_records(prefect_home))
    records = prefect_records(prefect_home)
    assert "The table was held" in records

    messages = [passed.stdout, passed.stderr, held.stdout, held.stderr, str(crash.value)]
    public = [*texts_under(out / "release"), *messages, records]
    for value in PLANTED.values():
        assert not any(str(value) in text for text in public), value


def test_the_report_shows_users_text_as_text_and_fetches_nothing(browser, tmp_path):
    trial_with_a_script_for_a_header().to_csv(tmp_path / "t.csv", index=False)
    release = synthesize(quick_job(tmp_path))

    page = browser.new_page()
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(f"file://{release.report}")
    assert page.locator("h1").inner_text() == "Passed: this synthetic data may be shared"
    assert page.evaluate("window.ran") is None
    assert page.get_by_role("cell", name=SCRIPT, exact=True).count() > 0
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert len(widths) >= 6
    assert all(widths)
    assert [url for url in requests if not url.startswith("data:")] == [page.url]

    models = page.get_by_role("heading", name="Each column's model")
    assert models.count() == 0
    page.goto(f"file://{release.private}/report.html")
    assert models.count() == 1
    assert page.evaluate("window.ran") is None


def test_database_password_comes_from_a_block(trial, tmp_path, monkeypatch):
    with sqlite3.connect(tmp_path / "db") as connection:
        pd.read_csv(trial).to_sql("trial", connection, index=False)
    create_engine = sqlalchemy.create_engine
    passwords = []

    def open_sqlite_instead(url):
        passwords.append(url.password)
        return create_engine(f"sqlite:///{tmp_path}/db")

    monkeypatch.setattr(sqlalchemy, "create_engine", open_sqlite_instead)
    Secret(value="hunter2").save("warehouse", overwrite=True, _sync=True)
    job = Job(
        input="postgresql://me@127.0.0.1/db",
        read={"query": "select * from trial"},
        password_block="warehouse",
        out=str(tmp_path / "out"),
        **QUICK,
    )
    graph = read_graph(discover_graph(job))
    assert {"treated", "dose_mg"} in [set(edge.pair) for edge in graph.edges]
    assert passwords == ["hunter2"]
    assert not any("hunter2" in text for text in texts_under(tmp_path / "out"))


def test_no_identity_leaves_a_table_without_an_id(cli, tmp_path):
    personal = ["name", "e-mail", "phone", "address"]
    real, headers = planted_table(np.random.default_rng(0), [*personal, "birth date"], people=300)
    real.to_csv(tmp_path / "t.csv", index=False)
    write_job(tmp_path, **QUICK)
    done = cli("run t.csv --out out --config job.yaml")
    assert done.returncode == 0

    release = Path(latest(tmp_path / "out"))
    assert leaked(real, pd.read_parquet(release / "synthetic.parquet"), headers) == []
    public = "".join([*texts_under(release), done.stdout])
    for kind in personal:
        values = real[headers[kind]].unique()
        assert [value for value in values if value in public] == []

    private_report = (tmp_path / "out" / "private" / release.name / "report.html").read_text()
    labels = re.findall(r'class="label">(\w+)<', private_report)
    assert {"asthma", "gout", "lupus", "other"} <= set(labels)
    assert 'class="label">' not in public


def test_the_gate_holds_what_broken_inference_lets_through(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "causynth.profiling.tables.find_identities", lambda *_: Identities(People(), {})
    )
    real, headers = planted_table(np.random.default_rng(0), ["name", "phone"], "forty", people=30)
    real.to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(HeldError, match=rf'Identifying values \(fail\).*"{headers["name"]}"'):
        synthesize(quick_job(tmp_path))
    assert not (tmp_path / "out" / "release").exists()


def test_either_answer_to_the_question_works(cli, tmp_path):
    """The question is whether a column of names stands for people or for groups."""
    real, headers = planted_table(np.random.default_rng(0), ["name"], people=300)
    real.to_csv(tmp_path / "t.csv", index=False)
    column = headers["name"]
    real_name = real[column][0]

    asked = cli("run t.csv --out out")
    assert asked.returncode == 2
    assert "Learn" not in asked.stdout
    assert not list((tmp_path / "out").rglob("*.parquet"))
    as_people, as_groups = re.findall(r"`(.*?)`", asked.stderr)
    assert yaml.safe_load(as_groups) == {"kinds": {column: "category"}}

    write_job(tmp_path, **QUICK, **yaml.safe_load(as_people))
    assert cli("run t.csv --out out --config job.yaml").returncode == 0
    release = Path(latest(tmp_path / "out"))
    assert leaked(real, pd.read_parquet(release / "synthetic.parquet"), headers) == []

    assert "do not tell" in cli("init t.csv --job new.yaml").stdout
    job_file = tmp_path / "new.yaml"
    template = job_file.read_text()
    assert real_name not in template

    def schema_under(text):
        job_file.write_text(text)
        return Synthesizer.of(read_job(job_file)).describe(real)

    def uncommented(line):
        return template.replace(f"# {line}", line)

    with pytest.raises(InputError, match="do not tell"):
        schema_under(template)
    assert schema_under(uncommented(as_people)).named[column].is_replaced
    assert real_name in schema_under(uncommented(f'"{column}": category')).labels[column]
