"""The command line, in a process of its own, on a real Prefect server."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from cohorts import ANALYSES, cohort
from lawful import tenure
from prefect.client.orchestration import get_client
from support import QUICK, TRIAL, free_port, latest, read_json, write_job

from causynth import Synthesizer, read_graph, read_table
from causynth.logic.wording import found_logic
from causynth.studies.trial import TRUE_EFFECT, simulate_trial
from causynth_flows.server import prefect_server_process

pytestmark = pytest.mark.usefixtures("prefect_home")


def test_run_publishes_a_checked_table(cli, trial, tmp_path):
    question = "--treatment Treated --outcome sbp_12_weeks --randomized"
    covariates = " ".join(f"--covariate {name}" for name in TRIAL["covariates"])
    write_job(
        tmp_path, gate=QUICK["gate"], stability_seconds=0.1
    )  # The tutorial's test has the default gate.
    done = cli(f"run --config job.yaml --out out {question} {covariates} --seed 918273", trial)
    assert done.returncode == 0
    assert done.stderr == ""
    stages = re.findall(r"✓ (\w+)", done.stdout)
    assert stages == ["Ingest", "Validate", "Learn", "Train", "Synthesize", "Check", "Publish"]
    artifacts = get_client(sync_client=True).read_artifacts()
    assert {"causynth-summary", "causynth-graph"} <= {artifact.key for artifact in artifacts}

    release = Path(latest(tmp_path / "out"))
    assert str(release / "report.html") in done.stdout
    files = {path.name for path in release.iterdir()}
    assert files == {"synthetic.parquet", "report.html", "manifest.json", "graph.csv"}
    effect = read_json(release / "manifest.json")["effects"][0]
    assert effect["synthetic"]["value"] == pytest.approx(TRUE_EFFECT, abs=1.5)
    assert any(edge.stability for edge in read_graph(release / "graph.csv").edges)

    private = tmp_path / "out" / "private" / release.name
    model = Synthesizer.load(private / "model")
    fake = pd.read_parquet(release / "synthetic.parquet")
    pd.testing.assert_frame_equal(model.sample(400), fake)

    assert_same_shape_but_new_rows(fake, read_table(trial))
    assert_seed_and_input_stay_private(release, private, seed=918273)
    assert_sample_answers_questions(cli, tmp_path)
    assert_sample_draws_anew_and_names_its_seed(cli, tmp_path, private, fake)
    assert_sample_refuses_bad_targets(cli, release)


def assert_same_shape_but_new_rows(fake, real):
    assert fake.dtypes.equals(real.dtypes)
    assert len(fake) == len(real)
    assert not set(fake["patient_id"]) & set(real["patient_id"])
    all_but_the_id = list(real.columns[1:])
    assert fake.merge(real, on=all_but_the_id).empty


def assert_seed_and_input_stay_private(release, private, seed):
    private_manifest = read_json(private / "manifest.json")
    assert private_manifest["settings"]["seed"] == seed
    public_manifest = (release / "manifest.json").read_text()
    for secret in (str(seed), private_manifest["input_sha256"], "trial.csv"):
        assert secret not in public_manifest


def assert_sample_answers_questions(cli, folder):
    cli("sample out --rows 50 --do treated=1 --given age=60.. --out more.csv")
    more = pd.read_csv(folder / "more.csv")
    assert len(more) == 50
    assert set(more["treated"]) == {1}
    assert more["age"].min() >= 60

    assert cli("sample out --given age=60 --given age=61 --out more.csv").returncode == 0
    assert set(pd.read_csv(folder / "more.csv")["age"]) == {60, 61}


def assert_sample_draws_anew_and_names_its_seed(cli, folder, private, released):
    done = cli("sample out --out new.parquet")
    drawn = pd.read_parquet(folder / "new.parquet")
    assert not drawn.equals(released)
    (seed,) = re.findall(r"--seed (\d+)", done.stdout)
    again = Synthesizer.load(private / "model").sample(400, int(seed))
    pd.testing.assert_frame_equal(drawn, again)


def assert_sample_refuses_bad_targets(cli, release):
    assert cli("sample", release, "--out", release / "more.csv").returncode == 2
    assert "must end in" in cli("sample out --out more.docx").stderr
    assert "is an input" in cli("sample out --out trial.csv").stderr


@pytest.mark.parametrize(
    ("arguments", "files", "message"),
    [
        ("absent.csv", {}, "absent.csv: no such file"),
        ("empty.csv", {"empty.csv": ""}, "empty.csv is empty"),
        (
            "trial.csv --graph g.csv",
            {"g.csv": "source,target\nage,bmi\nbmi,age\n"},
            "cycle: age -> bmi -> age",
        ),
        (
            "trial.csv --graph g.csv",
            {"g.csv": "source,target\nagee,bmi\n"},
            'line 2: no column "agee" in the table. Did you mean "age"?',
        ),
        (
            "trial.csv --config j.yaml",
            {"j.yaml": "rowz: 5"},
            'unknown setting "rowz". Did you mean "rows"?',
        ),
        ("trial.csv --config j.yaml", {"j.yaml": "sensitive: [age]"}, 'It belongs under "gate".'),
        ("trial.csv --config j.yaml", {"j.yaml": "kinds: {sex: integer}"}, "Correct its kind."),
        ("trial.csv --config j.yaml", {"j.yaml": 'graph: "a\\nb"'}, "has a line break"),
        ("j.yaml", {"j.yaml": "rows: 5"}, "Give it as --config."),
        ("trial.csv --treatment treated --covariate age,sex", {}, "Name each column on its own."),
        ("postgresql://me:hunter2@127.0.0.1/db", {}, "holds a password"),
    ],
)
def test_bad_input_exits_with_one_message(cli, trial, tmp_path, arguments, files, message):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    done = cli(f"run {arguments} --out out")
    assert done.returncode == 2
    assert message in done.stderr
    assert len(done.stderr.splitlines()) == 1
    assert "hunter2" not in done.stderr
    assert not (tmp_path / "out").exists()


def test_a_server_with_a_password_is_named_as_the_cause(cli, trial, monkeypatch):
    monkeypatch.setenv("PREFECT_SERVER_API_AUTH_STRING", "admin:sesame")
    port = free_port()
    with prefect_server_process(port) as server:
        server.await_start()
        done = cli("run --out out", trial, PREFECT_API_URL=f"http://127.0.0.1:{port}/api")
    assert done.returncode == 1
    assert "Set PREFECT_API_AUTH_STRING" in done.stderr


def test_no_command_overwrites_the_real_table(cli, trial):
    before = Path(trial).read_bytes()
    assert cli("discover --out ./trial.csv", trial).returncode == 2
    assert cli("demo --out .").returncode == 2
    assert Path(trial).read_bytes() == before


def test_init_writes_a_job_that_changes_nothing(cli, trial, tmp_path):
    assert cli("init trial.csv --job jobs/trial.yaml").returncode == 0
    template = (tmp_path / "jobs" / "trial.yaml").read_text()
    assert '#   "sex": "female", "male"\n' in template
    settings = yaml.safe_load(template)
    assert settings["input"] == "../trial.csv"
    assert settings["kinds"]["patient_id"] == "id"
    assert settings["kinds"]["bmi"] == "decimal"

    real = read_table(trial)
    declared = Synthesizer(kinds=settings["kinds"]).describe(real)
    inferred = Synthesizer().describe(real)
    assert declared.model_dump_json() == inferred.model_dump_json()

    assert cli("init trial.csv --job jobs/trial.yaml").returncode == 2
    assert "sbp_baseline" in cli("discover --config jobs/trial.yaml").stdout


def test_init_lists_the_found_rules_to_be_struck_out(cli, tmp_path):
    real = tenure(np.random.default_rng(0), 800).table.rename(columns={"age": "age: ]\n#"})
    real.to_csv(tmp_path / "staff.csv", index=False)
    assert cli("init staff.csv --job job.yaml").returncode == 0
    template = (tmp_path / "job.yaml").read_text()
    (line,) = [line for line in template.splitlines() if "tenure <= age" in line]
    assert yaml.safe_load(template)["rules"] == {"ignore": []}

    rules = yaml.safe_load(template.replace(line, line.replace("# ", "", 1)))["rules"]
    table = read_table(tmp_path / "staff.csv")
    pair = tuple(table.columns[:2])
    assert pair in found_logic(Synthesizer().describe(table))
    assert pair not in found_logic(Synthesizer(rules=rules).describe(table))


def test_check_scores_another_tools_table(cli, tmp_path):
    for seed, name in enumerate(("real", "holdout", "fresh")):
        table = simulate_trial(500, np.random.default_rng(seed))
        table["patient_id"] += 1_000 * seed
        table.to_csv(tmp_path / f"{name}.csv", index=False)

    assert cli("check real.csv fresh.csv --holdout holdout.csv --report r.html").returncode == 0
    assert "<h1>Passed:" in (tmp_path / "r.html").read_text()

    copied = cli("check real.csv real.csv")
    assert copied.returncode == 3
    assert re.search(r"fail +Copies in the table: 500 of 500", copied.stdout)


def test_a_survival_trial_from_init_to_its_release(cli, tmp_path):
    cohort(0).to_csv(tmp_path / "t.csv", index=False)
    assert cli("init t.csv --job suggested.yaml").returncode == 0
    assert '# event: "died"' in (tmp_path / "suggested.yaml").read_text()

    job = write_job(tmp_path, analyses=ANALYSES[:2], **QUICK)
    question = "--treatment arm --outcome days --event died --control placebo --randomized"
    done = cli(f"run t.csv --out out {question} --config", job)
    assert (done.returncode, done.stderr) == (0, "")
    assert "Declared analyses: 11 of 11 estimates" in done.stdout
    assert "placebo" not in done.stdout
    release = Path(latest(tmp_path / "out"))
    manifest = read_json(release / "manifest.json")
    assert len(manifest["calibrated_to"]) == 4
    hazard_ratio = manifest["effects"][0]
    assert hazard_ratio["contrast"] == "arm = drug against placebo, on the hazard of died"
    assert hazard_ratio["synthetic"]["value"] == pytest.approx(
        hazard_ratio["real"]["value"], abs=0.03
    )
    assert "The share without the event (Kaplan–Meier)" in (release / "report.html").read_text()
