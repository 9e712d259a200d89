"""The commented job file that `causynth init` writes. Of values, it quotes only the labels that would be released."""

import os
import textwrap
from pathlib import Path

from causynth.data.columns import Column
from causynth.data.schema import Schema
from causynth.errors import InputError
from causynth.profiling.people.identities import UnsureError
from causynth.records import Name
from causynth.storage import exists, write_bytes
from causynth.synthesis.synthesizer import Synthesizer
from causynth.text import printable, quoted, yaml_text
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

# What tells whose a row is, if people have several. Rare values and the audit count people by it.
{person}

# Every text label that would be released. Read them: none may name a person.
# To withhold a column's labels, make its kind text.
{labels}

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


def write_template(input: str, path: str, config: str | None) -> str | None:
    """Returns the question that the file leaves for its reader, if there is one."""
    if exists(path):
        raise InputError(f"{path} already exists. Remove it, or name another file with --job.")
    job = read_job(config, input=input, out="out")
    frame, question = read_input(job).frame, None
    try:
        schema = Synthesizer.of(job).describe(frame)
    except UnsureError as unsure:
        question = unsure
        schema = Synthesizer.of(job.model_copy(update={"person": unsure.person})).describe(frame)
    undecided = question.columns if question else []
    is_relative = "://" not in input + path and not Path(input).expanduser().is_absolute()
    carried = job.model_dump(
        mode="json", include={"read", "password_env", "password_block"}, exclude_defaults=True
    )
    decided = [column for column in schema.columns if column.name not in undecided]
    kinds = [_kind_line(column, schema, frame[column.name].hasnans) for column in decided]
    text = _TEMPLATE.format(
        input=yaml_text(os.path.relpath(input, Path(path).parent) if is_relative else input),
        read="".join(f"{name}: {yaml_text(value)}\n" for name, value in carried.items()),
        kinds="\n".join(kinds + _open_kinds(question)),
        person=_person_line(schema, job.person, question),
        labels="\n".join(_label_lines(name, labels) for name, labels in schema.labels.items())
        or "#   (none)",
    )
    write_bytes(path, text.encode())
    return (
        f'{question.doubt} Answer under "kinds" or at "person" in the job file.'
        if question
        else None
    )


def _open_kinds(question: UnsureError | None) -> list[str]:
    if question is None:
        return []
    lines = [f"  # {yaml_text(name)}: {kind}" for name, kind in question.kinds.items()]
    return ["  # If these are groups, and not people, take the # off:", *lines]


def _person_line(
    schema: Schema, declared: Name | list[Name] | None, question: UnsureError | None
) -> str:
    if question:
        doubt = textwrap.fill(
            printable(question.doubt), 110, initial_indent="# ", subsequent_indent="# "
        )
        return f"{doubt}\n# If they are people, take the # off:\n# person: {yaml_text(question.person)}"
    if declared is not None:
        return f"person: {yaml_text(declared)}"
    if schema.person is None:
        return "# person: patient_id"
    if all(schema.named[name].is_replaced for name in schema.person_columns):
        return f"person: {yaml_text(schema.person)}"
    return f"# Rows with the same {printable(quoted(schema.person_columns))} count as one person.\n# person: patient_id"


def _label_lines(name: Name, labels: list[str]) -> str:
    listed = f"{yaml_text(name)}: {', '.join(map(yaml_text, labels))}"
    return textwrap.fill(
        listed, 110, initial_indent="#   ", subsequent_indent="#     ", break_long_words=False
    )


def _kind_line(column: Column, schema: Schema, has_gaps: bool) -> str:
    remarks = [
        f"computed from {quoted(each.sources)}"
        for each in schema.relations
        if each.column == column.name
    ]
    remarks += [f"{column.pooled} rare level(s) will not be released"] * bool(column.pooled)
    remarks += [f"{column.extremes} extreme value(s): are they missing marks?"] * bool(
        column.extremes
    )
    remarks += ["has gaps"] * has_gaps
    line = f"  {yaml_text(column.name)}: {column.kind}"
    return f"{line:<40} # {' '.join('; '.join(remarks).split())}" if remarks else line
