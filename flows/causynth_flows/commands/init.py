"""The commented job file that `causynth init` writes. It names columns and quotes no value."""

import json
import os
from pathlib import Path

from causynth.errors import InputError
from causynth.storage import exists, write_bytes
from causynth.synthesis.synthesizer import Synthesizer
from causynth.table.columns import Column
from causynth.table.schema import Schema
from causynth.text import quoted
from causynth_flows.job import read_job
from causynth_tasks.sources import read_input

_TEMPLATE = """\
# A causynth job. Paths start at this file's folder.
input: {input}
out: out
{read}
# What each column is: integer, decimal, category, boolean, date, timestamp, id or text.
# Ids and text are replaced, never learned. Every kind below was inferred: correct any that is wrong.
kinds:
{kinds}

# The id of a person, if people have several rows. The audit splits by it.
{person}

# Values that mean "missing", by column.
# missing:
#   age: [999]

# Rules that must hold in every row. Exact copies, recodings and sums are found unasked.
# rules:
#   bounds:
#     age: {{min: 18, max: 110}}
#   inequalities:
#     - {{left: admitted, op: "<=", right: discharged}}
#   derived:
#     bmi: {{product: {{weight_kg: 1, height_m: -2}}}}

# The causal question. With it, the run checks that the synthetic table gives the same answer.
# treatment: treated
# outcome: recovered
# covariates: [age, sex]   # measured before the treatment
# randomized: true
# tiers: [[age, sex], [treated], [recovered]]   # what comes before what
# graph: edges.csv         # without one, a graph is found in the data

# rows: 10000              # by default, as many as the input has
# format: csv              # by default, parquet
# seed: 0

# gate:
#   sensitive: [diagnosis] # columns that an attacker must not be able to infer
"""


def write_template(input: str, path: str, config: str | None) -> None:
    if exists(path):
        raise InputError(f"{path} already exists. Remove it, or name another file with --job.")
    job = read_job(config, input=input, out="out")
    frame = read_input(job).frame
    schema = Synthesizer.of(job).describe(frame)
    is_relative = "://" not in input + path and not Path(input).expanduser().is_absolute()
    carried = job.model_dump(mode="json", include={"read", "password_env", "password_block"}, exclude_defaults=True)
    text = _TEMPLATE.format(
        input=_yaml(os.path.relpath(input, Path(path).parent) if is_relative else input),
        read="".join(f"{name}: {_yaml(value)}\n" for name, value in carried.items()),
        kinds="\n".join(_kind_line(column, schema, frame[column.name].hasnans) for column in schema.columns),
        person="# person: patient_id" if schema.person is None else f"person: {_yaml(schema.person)}",
    )
    write_bytes(path, text.encode())


def _kind_line(column: Column, schema: Schema, has_gaps: bool) -> str:
    remarks = [f"computed from {quoted(each.sources)}" for each in schema.relations if each.column == column.name]
    remarks += [f"{column.pooled} rare level(s) will not be released"] * bool(column.pooled)
    remarks += [f"{column.extremes} extreme value(s): are they missing marks?"] * bool(column.extremes)
    remarks += ["has gaps"] * has_gaps
    line = f"  {_yaml(column.name)}: {column.kind}"
    return f"{line:<40} # {' '.join('; '.join(remarks).split())}" if remarks else line


def _yaml(value: object) -> str:
    """JSON is YAML that no name can break out of."""
    return json.dumps(value, ensure_ascii=not str(value).isprintable())
