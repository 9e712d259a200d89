"""Linked tables and visits through the command line: one run, one gate, one release."""

from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from followed import LINKS, registry
from support import QUICK, latest, read_json

from causynth_flows import Job, synthesize


def write_tables(folder, main, linked):
    for name, table in {"people": main, **linked}.items():
        table.to_csv(folder / f"{name}.csv", index=False)


def test_a_linked_release(cli, tmp_path):
    main, linked = registry(np.random.default_rng(0), 400)
    write_tables(tmp_path, main, linked)
    sources = {name: {"input": f"{name}.csv", **link} for name, link in LINKS.items()}
    job = {"input": "people.csv", "out": "out", "format": "csv", "linked": sources, **QUICK}
    (tmp_path / "job.yaml").write_text(yaml.safe_dump(job, sort_keys=False))

    done = cli("run --config job.yaml")
    assert done.returncode == 0, done.stderr
    release = tmp_path / "out" / "release" / latest(tmp_path / "out")
    tables = {name: pd.read_csv(release / f"{name}.csv") for name in ("synthetic", *LINKS)}
    assert len(tables["synthetic"]) == 400
    assert tables["labs"].id.isin(tables["synthetic"].id).all()
    assert tables["doses"].script_id.isin(tables["scripts"].script_id).all()
    manifest = read_json(release / "manifest.json")
    assert {"keys", "trajectories", "impossible_rows:labs"} <= {c["id"] for c in manifest["checks"]}
    assert "labs: each parent" in (release / "report.html").read_text()

    assert cli("sample out --people 30 --out more.csv").returncode == 0
    assert not pd.read_csv(tmp_path / "more-labs.csv").id.isin(tables["synthetic"].id).any()

    # A change to one person's lab value is a change to one person, and is too few to hide.
    linked["labs"].loc[0, "value"] += 1
    write_tables(tmp_path, main, linked)
    for source in sources.values():
        source["input"] = str(tmp_path / source["input"])
    places = {"input": str(tmp_path / "people.csv"), "out": str(tmp_path / "out")}
    kept = synthesize(Job(**job | places))
    assert (kept.kept, list(kept.linked)) == (True, list(LINKS))


def test_a_panel_of_the_real_size_needs_no_factor_for_a_declared_answer(prefect_home, tmp_path):
    rng = np.random.default_rng(0)
    rows = np.arange(1600)
    score = (rng.normal(size=400).repeat(4) + rng.normal(size=1600)).round(2)
    panel = pd.DataFrame({"id": rows // 4, "wave": rows % 4, "score": score})
    panel.to_csv(tmp_path / "panel.csv", index=False)
    places = {"input": str(tmp_path / "panel.csv"), "out": str(tmp_path / "out")}
    release = synthesize(Job(person="id", time="wave", **places, **QUICK))
    report = Path(release.report).read_text()
    assert "as much as 400 real people" in report
    assert " by 1.00." in report
