"""The main flow and the command line, on a real Prefect server."""

import base64
import json
import re
import sqlite3
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from distributed import Client, LocalCluster, default_client
from planted import leaked, planted_table
from prefect import flow
from prefect.blocks.system import Secret
from prefect.client.orchestration import get_client
from support import QUICK, ROOT, TRIAL, latest, wait_for

from causynth import InputError, Synthesizer, read_graph, read_table
from causynth.data.people import People
from causynth.errors import CausynthError, HeldError
from causynth.profiling.people.identities import Identities
from causynth.studies.trial import TRUE_EFFECT, simulate_trial
from causynth_flows import Job, discover_graph, synthesize
from causynth_flows.job import read_job
from causynth_tasks.pruning import prune

pytestmark = pytest.mark.usefixtures("prefect_home")

PLANTED = ["Zebulon Quixwell", "77120934", "98765432", "Kuru-Jakob"]
SCRIPT = "<script>window.ran=1</script>|[x](y)"


def write_job(folder, **settings):
    (folder / "job.yaml").write_text(yaml.safe_dump(settings))
    return "job.yaml"


def texts_under(folder):
    """Every file as text: tables as CSV, and a page with its images unpacked."""
    for path in filter(Path.is_file, Path(folder).rglob("*")):
        text = pd.read_parquet(path).to_csv() if path.suffix == ".parquet" else path.read_text()
        yield text + "".join(
            base64.b64decode(image).decode()
            for image in re.findall(r'svg\+xml;base64,([^"]+)', text)
        )


def test_run_publishes_a_checked_table(cli, trial, tmp_path):
    covariates = [word for name in TRIAL["covariates"] for word in ("--covariate", name)]
    done = cli(
        "run",
        trial,
        "--out",
        "out",
        "--treatment",
        "Treated",
        "--outcome",
        "sbp_12_weeks",
        "--randomized",
        *covariates,
        "--seed",
        918273,
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert re.findall(r"✓ (\w+)", done.stdout) == [
        "Ingest",
        "Validate",
        "Learn",
        "Train",
        "Synthesize",
        "Check",
        "Publish",
    ]
    release = Path(latest(tmp_path / "out"))
    assert str(release / "report.html") in done.stdout
    assert {path.name for path in release.iterdir()} == {
        "synthetic.parquet",
        "report.html",
        "manifest.json",
        "graph.csv",
    }

    real, fake = read_table(trial), pd.read_parquet(release / "synthetic.parquet")
    assert fake.dtypes.equals(real.dtypes)
    assert len(fake) == len(real)
    assert not set(fake["patient_id"]) & set(real["patient_id"])
    assert fake.merge(real, on=list(real.columns[1:])).empty

    manifest, private = (
        (release / "manifest.json").read_text(),
        tmp_path / "out" / "private" / release.name,
    )
    full = json.loads((private / "manifest.json").read_text())
    assert full["settings"]["seed"] == 918273
    assert not any(secret in manifest for secret in ("918273", full["input_sha256"], "trial.csv"))
    assert json.loads(manifest)["effects"][0]["synthetic"]["value"] == pytest.approx(
        TRUE_EFFECT, abs=1.5
    )
    assert any(edge.stability for edge in read_graph(release / "graph.csv").edges)
    pd.testing.assert_frame_equal(Synthesizer.load(private / "model").sample(400), fake)
    assert {"causynth-summary", "causynth-graph"} <= {
        each.key for each in get_client(sync_client=True).read_artifacts()
    }

    done = cli(
        "sample",
        "out",
        "--rows",
        50,
        "--do",
        "treated=1",
        "--given",
        "age=60..",
        "--out",
        "more.csv",
    )
    more = pd.read_csv(tmp_path / "more.csv")
    assert (len(more), set(more["treated"]), more["age"].min() >= 60) == (50, {1}, True)
    assert cli("sample", release, "--out", release / "more.csv").returncode == 2
    assert (
        cli(
            "sample", "out", "--given", "age=60", "--given", "age=61", "--out", "more.csv"
        ).returncode
        == 0
    )
    assert set(pd.read_csv(tmp_path / "more.csv")["age"]) == {60, 61}
    drawn = cli("sample", "out", "--out", "new.parquet")
    assert not pd.read_parquet(tmp_path / "new.parquet").equals(fake)
    (seed,) = re.findall(r"--seed (\d+)", drawn.stdout)
    again = Synthesizer.load(private / "model").sample(400, int(seed))
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "new.parquet"), again)
    assert "must end in" in cli("sample", "out", "--out", "more.xlsx").stderr
    assert "is an input" in cli("sample", "out", "--out", "trial.csv").stderr


@pytest.mark.parametrize(
    ("files", "args", "message"),
    [
        ({}, ["absent.csv"], "absent.csv: no such file"),
        ({"empty.csv": ""}, ["empty.csv"], "empty.csv is empty"),
        (
            {"g.csv": "source,target\nage,bmi\nbmi,age\n"},
            ["trial.csv", "--graph", "g.csv"],
            "cycle: age -> bmi -> age",
        ),
        (
            {"g.csv": "source,target\nagee,bmi\n"},
            ["trial.csv", "--graph", "g.csv"],
            'line 2: no column "agee" in the table. Did you mean "age"?',
        ),
        (
            {"j.yaml": "rowz: 5"},
            ["trial.csv", "--config", "j.yaml"],
            'unknown setting "rowz". Did you mean "rows"?',
        ),
        (
            {"j.yaml": "sensitive: [age]"},
            ["trial.csv", "--config", "j.yaml"],
            'It belongs under "gate".',
        ),
        ({"j.yaml": "rows: 5"}, ["j.yaml"], "Give it as --config."),
        (
            {},
            ["trial.csv", "--treatment", "treated", "--covariate", "age,sex"],
            "Name each column on its own.",
        ),
        ({}, ["postgresql://me:hunter2@127.0.0.1/db"], "holds a password"),
    ],
)
def test_bad_input_exits_with_one_message(cli, trial, tmp_path, files, args, message):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    done = cli("run", *args, "--out", "out")
    assert done.returncode == 2
    assert message in done.stderr
    assert len(done.stderr.splitlines()) == 1
    assert "hunter2" not in done.stderr
    assert not (tmp_path / "out").exists()


def test_no_command_overwrites_the_real_table(cli, trial):
    before = Path(trial).read_bytes()
    assert (
        cli("discover", trial, "--out", "./trial.csv").returncode
        == cli("demo", "--out", ".").returncode
        == 2
    )
    assert Path(trial).read_bytes() == before


def test_users_suite_judges_both_tables(trial, tmp_path):
    def run(kind, **kwargs):
        (tmp_path / "suite.json").write_text(
            json.dumps({"expectations": [{"type": kind, "kwargs": kwargs}]})
        )
        return synthesize(
            Job(
                input=trial,
                out=str(tmp_path / "out"),
                expectations=str(tmp_path / "suite.json"),
                **QUICK,
            )
        )

    with pytest.raises(
        InputError, match=r'fails expect_column_values_to_be_between on "age". Correct'
    ):
        run("expect_column_values_to_be_between", column="age", max_value=40)
    assert not list((tmp_path / "out").rglob("real.parquet"))
    with pytest.raises(HeldError, match=r"Valid table \(fail\)"):
        run("expect_column_values_to_be_between", column="patient_id", max_value=5_000)
    assert not (tmp_path / "out" / "release").exists()


def test_planted_values_stay_private(cli, prefect_home, tmp_path, monkeypatch):
    table = simulate_trial(400, np.random.default_rng(1)).rename(columns={"smoker": SCRIPT})
    table["name"] = [PLANTED[0], *(f"Person {i}" for i in range(399))]
    table["disease"] = [PLANTED[3]] * 2 + ["flu", "cold"] * 199
    table.loc[0, ["patient_id", "sbp_baseline"]] = int(PLANTED[1]), int(PLANTED[2])
    table.to_csv(tmp_path / "t.csv", index=False)

    passed = cli("run", "t.csv", "--out", "out", "--config", write_job(tmp_path, **QUICK))
    release = latest(tmp_path / "out")
    held = cli(
        "run",
        "t.csv",
        "--out",
        "out",
        "--config",
        write_job(tmp_path, gate={"refits": 1, "max_membership_auc": 0.501}),
    )
    monkeypatch.setattr(Synthesizer, "train", lambda _, real, __: real.frame["name"].astype(float))
    with pytest.raises(CausynthError, match='"train" failed with ValueError') as crash:
        synthesize(Job(input=str(tmp_path / "t.csv"), out=str(tmp_path / "out"), seed=1, **QUICK))

    assert (passed.returncode, held.returncode) == (0, 3)
    assert "Membership inference (inconclusive)" in held.stderr
    assert latest(tmp_path / "out") == release
    assert PLANTED[0] in next((tmp_path / "out" / "private").glob("*/error.txt")).read_text()

    def database():
        with sqlite3.connect(f"file:{prefect_home}/prefect.db?mode=ro", uri=True) as connection:
            tables = (
                "flow_run",
                "flow_run_state",
                "task_run",
                "task_run_state",
                "log",
                "artifact",
                "events",
            )
            return str([connection.execute(f"select * from {name}").fetchall() for name in tables])

    wait_for(lambda: "Encountered exception during execution: CausynthError" in database())
    assert "The table was held" in database()
    public = [
        *texts_under(tmp_path / "out" / "release"),
        passed.stdout,
        passed.stderr,
        held.stdout,
        held.stderr,
        str(crash.value),
        database(),
    ]
    assert not [value for value in PLANTED for text in public if value in text]


def test_the_report_shows_users_text_as_text_and_fetches_nothing(browser, tmp_path):
    table = simulate_trial(400, np.random.default_rng(1)).rename(columns={"smoker": SCRIPT})
    table.to_csv(tmp_path / "t.csv", index=False)
    release = synthesize(Job(input=str(tmp_path / "t.csv"), out=str(tmp_path / "out"), **QUICK))

    page = browser.new_page()
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(f"file://{release.report}")
    assert page.locator("h1").inner_text() == "Passed and released"
    assert page.evaluate("window.ran") is None
    assert page.get_by_role("cell", name=SCRIPT, exact=True).count() > 0
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth).length") == 6
    assert [url for url in requests if not url.startswith("data:")] == [page.url]

    models = page.get_by_role("heading", name="Each column's model")
    assert models.count() == 0
    page.goto(f"file://{release.private}/report.html")
    assert models.count() == 1
    assert page.evaluate("window.ran") is None


def test_inconclusive_is_published_only_when_accepted(trial, tmp_path):
    gate = {"refits": 1, "max_membership_auc": 0.501, "accept_inconclusive": True}
    release = synthesize(Job(input=trial, out=str(tmp_path), gate=gate, stability_seconds=0))
    manifest = json.loads(Path(release.manifest).read_text())
    assert (release.verdict, manifest["accepted_inconclusive"]) == ("inconclusive", True)


def test_causal_questions_in_a_job(trial, tmp_path):
    job = Job(
        input=trial,
        out=str(tmp_path),
        do={"treated": 1},
        counterfactual={"treated": 0},
        datasets=2,
        format="csv",
        **TRIAL,
        **QUICK,
    )
    release = synthesize(job)
    first, second = map(pd.read_csv, release.tables)
    assert set(first["treated"]) == set(second["treated"]) == {1}
    assert not first.equals(second)
    assert json.loads(Path(release.manifest).read_text())["real_rows"] == 200
    assert set(pd.read_parquet(f"{release.private}/counterfactual.parquet")["treated"]) == {0}
    assert not list((tmp_path / "release").rglob("counterfactual*"))


def test_parts_are_the_same_on_any_number_of_workers(tmp_path):
    pd.DataFrame({"id": range(300), "x": np.random.default_rng(0).normal(size=300)}).to_parquet(
        tmp_path / "t.parquet"
    )
    jobs = [
        Job(
            input=str(tmp_path / "t.parquet"),
            out=str(tmp_path / str(n)),
            rows=250_000,
            compute={"workers": n},
            **QUICK,
        )
        for n in (1, 3)
    ]
    one, three = (synthesize(job).table for job in jobs)
    assert len(list(Path(one).iterdir())) == 3
    pd.testing.assert_frame_equal(pd.read_parquet(one), table := pd.read_parquet(three))
    assert table["id"].nunique() == 250_000


def test_unchanged_input_reuses_work_and_changed_input_does_not(trial, tmp_path, monkeypatch):
    job, fits, fit = Job(input=trial, out=str(tmp_path), **QUICK), [], Synthesizer.train
    first = synthesize(job)
    monkeypatch.setattr(Synthesizer, "train", lambda *args: fits.append(1) or fit(*args))
    second = synthesize(job)
    assert not fits
    assert Path(first.table).read_bytes() == Path(second.table).read_bytes()
    pd.read_csv(trial).drop(columns="bmi").to_csv(trial, index=False)
    third = synthesize(job)
    assert fits
    assert "columns gone: &#34;bmi&#34;" in Path(third.report).read_text()

    assert prune(str(tmp_path), keep_days=1) == []
    assert prune(str(tmp_path), keep_days=-1) == [first.private, second.private]
    assert Path(third.private).exists()
    assert not Path(first.private).exists()
    assert Path(first.table).exists()


def test_database_password_comes_from_a_block(trial, tmp_path, monkeypatch):
    import sqlalchemy

    with sqlite3.connect(tmp_path / "db") as connection:
        pd.read_csv(trial).to_sql("trial", connection, index=False)
    seen, create = [], sqlalchemy.create_engine
    monkeypatch.setattr(
        sqlalchemy,
        "create_engine",
        lambda url: seen.append(url.password) or create(f"sqlite:///{tmp_path}/db"),
    )
    Secret(value="hunter2").save("warehouse", overwrite=True, _sync=True)
    job = Job(
        input="postgresql://me@127.0.0.1/db",
        read={"query": "select * from trial"},
        password_block="warehouse",
        out=str(tmp_path / "out"),
        **QUICK,
    )
    assert ("treated", "dose_mg") in {
        tuple(sorted(edge.pair, reverse=True)) for edge in read_graph(discover_graph(job)).edges
    }
    assert seen == ["hunter2"]
    assert not any("hunter2" in text for text in texts_under(tmp_path / "out"))


def test_init_writes_a_job_that_changes_nothing(cli, trial, tmp_path):
    assert cli("init", "trial.csv", "--job", "jobs/trial.yaml").returncode == 0
    settings = yaml.safe_load((tmp_path / "jobs" / "trial.yaml").read_text())
    assert settings["input"] == "../trial.csv"
    assert (settings["kinds"]["patient_id"], settings["kinds"]["bmi"]) == ("id", "decimal")
    assert '#   "sex": "female", "male"\n' in (tmp_path / "jobs" / "trial.yaml").read_text()
    real = read_table(trial)
    assert (
        Synthesizer(kinds=settings["kinds"]).describe(real).model_dump()
        == Synthesizer().describe(real).model_dump()
    )
    assert cli("init", "trial.csv", "--job", "jobs/trial.yaml").returncode == 2
    assert "sbp_baseline" in cli("discover", "--config", "jobs/trial.yaml").stdout


def test_check_scores_another_tools_table(cli, tmp_path):
    for seed, name in enumerate(("real", "holdout", "fresh")):
        table = simulate_trial(500, np.random.default_rng(seed))
        table.assign(patient_id=table["patient_id"] + 1_000 * seed).to_csv(
            tmp_path / f"{name}.csv", index=False
        )
    assert (
        cli(
            "check", "real.csv", "fresh.csv", "--holdout", "holdout.csv", "--report", "r.html"
        ).returncode
        == 0
    )
    assert "<h1>Passed</h1>" in (tmp_path / "r.html").read_text()
    copied = cli("check", "real.csv", "real.csv")
    assert copied.returncode == 3
    assert re.search(r"fail +Copies in the table: 500 of 500", copied.stdout)


def test_the_example_etl(trial, tmp_path):
    from runpy import run_path

    nightly = run_path(str(ROOT / "deployments" / "etl_example.py"))["nightly"]
    assert isinstance(nightly, type(flow(lambda: None)))
    assert nightly(trial, str(tmp_path)) == 400


def test_no_identity_leaves_a_table_without_an_id(cli, tmp_path):
    identifiers = ["name", "e-mail", "phone", "address", "birth date"]
    real, headers = planted_table(np.random.default_rng(0), identifiers, people=300)
    real.to_csv(tmp_path / "t.csv", index=False)
    done = cli("run", "t.csv", "--out", "out", "--config", write_job(tmp_path, **QUICK))
    assert done.returncode == 0
    release = Path(latest(tmp_path / "out"))
    assert leaked(real, pd.read_parquet(release / "synthetic.parquet"), headers) == []
    public = "".join([*texts_under(release), done.stdout])
    assert not [
        value
        for kind in identifiers[:4]
        for value in real[headers[kind]].unique()
        if value in public
    ]
    private = (tmp_path / "out" / "private" / release.name / "report.html").read_text()
    assert {"asthma", "gout", "lupus", "other"} <= set(re.findall(r'class="label">(\w+)<', private))
    assert 'class="label">' not in public


def test_the_gate_holds_what_broken_inference_lets_through(tmp_path, monkeypatch):
    monkeypatch.setattr("causynth.data.schema.find_identities", lambda *_: Identities(People(), {}))
    real, headers = planted_table(np.random.default_rng(0), ["name", "phone"], "forty", people=30)
    real.to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(HeldError, match=rf'Identifying values \(fail\).*"{headers["name"]}"'):
        synthesize(Job(input=str(tmp_path / "t.csv"), out=str(tmp_path / "out"), **QUICK))
    assert not (tmp_path / "out" / "release").exists()


def test_either_answer_to_the_question_works(cli, tmp_path):
    real, headers = planted_table(np.random.default_rng(0), ["name"], people=300)
    real.to_csv(tmp_path / "t.csv", index=False)
    asked = cli("run", "t.csv", "--out", "out")
    assert (asked.returncode, "Learn" in asked.stdout) == (2, False)
    assert not list((tmp_path / "out").rglob("*.parquet"))
    as_people, as_groups = re.findall(r"`(.*?)`", asked.stderr)
    write_job(tmp_path, **QUICK, **yaml.safe_load(as_people))
    assert cli("run", "t.csv", "--out", "out", "--config", "job.yaml").returncode == 0
    assert (
        leaked(real, pd.read_parquet(f"{latest(tmp_path / 'out')}/synthetic.parquet"), headers)
        == []
    )

    assert "do not tell" in cli("init", "t.csv", "--job", "new.yaml").stdout
    template, name = (tmp_path / "new.yaml").read_text(), headers["name"]
    assert real[name][0] not in template

    def described(text):
        (tmp_path / "new.yaml").write_text(text)
        return Synthesizer.of(read_job(tmp_path / "new.yaml")).describe(real)

    with pytest.raises(InputError, match="do not tell"):
        described(template)
    assert described(template.replace(f"# {as_people}", as_people)).named[name].is_replaced
    assert (
        real[name][0]
        in described(template.replace(f'# "{name}": category', f'"{name}": category')).labels[name]
    )
    assert yaml.safe_load(as_groups) == {"kinds": {name: "category"}}


def test_a_release_under_a_condition_is_rehearsed_under_it(trial, tmp_path):
    release = synthesize(Job(input=trial, out=str(tmp_path), given={"sex": "female"}, **QUICK))
    refit = json.loads(Path(release.private, "refits", "0000.json").read_text())
    assert len(refit["attacked"]["members"]) == (pd.read_csv(trial)["sex"] == "female").sum()


def test_an_etls_own_dask_client_gets_no_work(trial, tmp_path):
    quiet = {
        "processes": False,
        "n_workers": 1,
        "dashboard_address": "127.0.0.1:0",
        "protocol": "tcp://",
    }
    with LocalCluster(**quiet) as named, LocalCluster(**quiet) as etls, Client(etls) as client:
        synthesize(
            Job(
                input=trial,
                out=str(tmp_path),
                compute={"dask_address": named.scheduler_address},
                **QUICK,
            )
        )
        synthesize(Job(input=trial, out=str(tmp_path), **QUICK))
        assert (bool(named.scheduler.task_prefixes), bool(etls.scheduler.task_prefixes)) == (
            True,
            False,
        )
        assert default_client() is client
        assert client.submit(abs, -1).result() == 1
