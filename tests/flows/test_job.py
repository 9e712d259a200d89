"""A job's settings, as a flow run receives them."""

import pytest
import yaml
from pydantic import ValidationError

from causynth import InputError, read_table
from causynth_flows import Job, synthesize
from causynth_flows.job import job_of_run, read_job
from causynth_flows.study import StudyJob, study

SECRET_URLS = [
    "postgresql://me:SECRET@127.0.0.1/db",
    "postgresql://me@srv:SECRET@127.0.0.1/db",
    "postgresql://me:SEC/RET@127.0.0.1/db",
    "postgresql://me@127.0.0.1/db?sslmode=require&sslpassword=SECRET",
    "databricks://127.0.0.1?access_token=SECRET",
    "https://127.0.0.1/t.csv?sv=2024&sig=SECRET",
    "https://127.0.0.1/t.csv?X-Amz-Signature=SECRET",
    "https://127.0.0.1/t.csv?jwt=SECRET",
    "https://SECRET@127.0.0.1/t.csv",
    "awsathena+rest://127.0.0.1/db?aws_secret_access_key=SECRET",
    "mssql+pyodbc:///?odbc_connect=DSN%3Dx%3BPWD%3DSECRET",
    "mssql+pyodbc:///?odbc_connect=Pwd=SECRET;DSN=x",
    "mssql+pyodbc:///?odbc_connect=DSN%3Dx%3B+Password+%3D+SECRET",
]


@pytest.mark.parametrize("url", SECRET_URLS)
@pytest.mark.parametrize("setting", ["input", "out", "graph", "expectations"])
def test_secrets_in_urls_are_refused_unquoted(url, setting):
    settings = {"input": "t.csv", "out": "out", setting: url}
    with pytest.raises(InputError, match="holds a password") as refusal:
        read_job(None, **settings)
    with pytest.raises(ValidationError) as invalid:
        Job(**settings)
    assert "RET" not in f"{refusal.value} {invalid.value}"


@pytest.mark.parametrize(
    "url",
    [
        "mssql+pyodbc:///?odbc_connect=DSN%3Dx%3BTrusted_Connection%3Dyes",
        "postgresql://me@srv@127.0.0.1:5432/db?sslkey=/etc/client.key&passfile=/etc/pgpass",
        "mysql://127.0.0.1:3306/db?user=me@example.org&ssl_key=/etc/client.pem",
        "s3://bucket/key=3/a:b@c.parquet",
    ],
)
def test_urls_without_secrets_are_accepted(url):
    assert Job(input=url, out="out").input == url


def test_the_library_prints_no_secret():
    with pytest.raises(InputError) as refusal:
        read_table("sqlite:////absent/db?token=SECRET", query="select 1")
    assert "SECRET" not in str(refusal.value)


def test_no_form_and_no_partial_job_loses_a_setting(tmp_path):
    stored = {
        "input": "t.csv",
        "out": "out",
        "min_people": 11,
        "treatment": "a",
        "randomized": True,
    }
    (tmp_path / "job.yaml").write_text(yaml.safe_dump(stored | {"gate": {"sensitive": ["b"]}}))
    partial = Job(input="u.csv", out="elsewhere", gate={"refits": 2})
    job = job_of_run(
        Job,
        partial,
        f"{tmp_path}/job.yaml\n",
        out=" there\n",
        treatment="",
        randomized=False,
        rows=0,
    )
    assert job == Job(
        **stored | {"input": "u.csv", "out": "there"}, gate={"sensitive": ["b"], "refits": 2}
    )


def test_a_callers_job_comes_before_what_the_deployment_sets(monkeypatch):
    deployed = {"input": "t.csv", "out": "out"}
    monkeypatch.setattr("causynth_flows.job._deployed_parameters", lambda: deployed)
    mine = Job(input="mine.csv", out="mine")
    assert job_of_run(Job, mine, "", **deployed) == mine
    assert job_of_run(Job, mine, "", **deployed | {"out": "typed"}).out == "typed"


def test_a_run_without_a_job_says_what_it_needs():
    with pytest.raises(InputError, match=r'no "job_file".*out: this setting is needed'):
        job_of_run(Job, None, "", input="t.csv")
    assert job_of_run(StudyJob, None, "", name="order", out="").out == "out/studies"


@pytest.mark.parametrize("flow", [synthesize, study])
def test_forms_are_flat(flow):
    assert {each["type"] for each in flow.parameters.properties.values()} <= {
        "string",
        "integer",
        "boolean",
    }
