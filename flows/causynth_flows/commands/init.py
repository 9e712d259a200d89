"""The commented job file that `causynth init` writes.

Of the table's values, it quotes only the labels that would be released.
"""

import os
import textwrap
from pathlib import Path

import pandas as pd

from causynth.analyses.censoring import status_columns
from causynth.data.columns import Column
from causynth.data.schema import Schema
from causynth.data.settings import Kind, one_or_list
from causynth.errors import InputError
from causynth.logic.wording import found_logic
from causynth.profiling.people.questions import Question, assuming_people
from causynth.profiling.replaced import replaced_columns
from causynth.reading.compounds import without_reasons
from causynth.records import Name
from causynth.storage import exists, write_bytes
from causynth.synthesis.synthesizer import Synthesizer
from causynth.text import printable, quoted, yaml_text
from causynth_flows.job import Job, is_relative_path, read_job
from causynth_tasks.sources import read_input

COMMENT_WIDTH = 110
"""Comments that hold names or labels are wrapped here, to fit an editor's window."""
REMARK_COLUMN = 40
"""Remarks on kinds and rules line up here, beyond most names."""
READING_SETTINGS = {"read", "password_env", "password_block"}
"""Without these the input cannot be read, so they are copied into the new file."""

_FORMAT_LINES = {
    "stata": "format: dta",
    "spss": "format: sav",
    "sas": "format: xpt",
    None: "# format: csv              # by default, parquet",
}

_TEMPLATE = """\
# A causynth job. Paths start at this file's folder.
input: {input}
out: out
{read}
# What each column is: integer, decimal, category, boolean, date, timestamp, id or text.
# Ids and text are replaced, never learned. Every kind below was inferred: \
correct any that is wrong.
kinds:
{kinds}

# What tells whose a row is, if people have several. Rare values and the audit count people by it.
{person}
{time}
# cluster: practice        # groups of people, which are then made up too
# linked:                  # child tables
#   labs: {{input: labs.csv, key: patient_id, time: day}}

# Every text label that would be released. Read them: none may name a person.
# To withhold a column's labels, make its kind text.
{labels}

# Values that mean "missing", by column.
# missing:
#   age: [999]

rules:
  # What the real rows were found to keep. The synthetic rows will keep it too.
  # To strike out a coincidence, take the first # off its line.
  ignore: [
{found}
  ]
  # Further rules that must hold in every row.
  # bounds:
  #   age: {{min: 18, max: 110}}
  # inequalities:
  #   - {{left: admitted, op: "<=", right: discharged}}
  # derived:
  #   bmi: {{product: {{weight_kg: 1, height_m: -2}}}}
  # if_then:
  #   - {{when: {{smoker: false}}, then: {{cigarettes: 0}}}}
  # combinations:
  #   - {{columns: [ward, sex], allowed: [[maternity, F], [general, F], [general, M]]}}

# The causal question. With it, the run checks that the synthetic table gives the same answer.
# treatment: treated
{outcome}
# control: placebo         # the arm that the others are compared with
# covariates: [age, sex]   # measured before the treatment
# randomized: true
# tiers: [[age, sex], [treated], [recovered]]   # what comes before what
# graph: edges.csv         # without one, a graph is found in the data

# Regressions whose estimates the release must keep: linear, logistic, poisson, cox, iv, mixed, gee.
# analyses:
#   - {{model: logistic, formula: "recovered ~ treated * sex + log(age)"}}

# rows: 10000              # or people; by default, as many people as the input has
{format}
# seed: 0

# gate:
#   sensitive: [diagnosis] # columns that an attacker must not be able to infer
"""


def write_template(input: str, path: str, config: str | None) -> list[str]:
    """Write the job file for the table `input` at `path`. `config` may say how to read the table.

    Returns what its reader must be told: the replaced columns, and any question.
    """
    if exists(path):
        raise InputError(f"{path} already exists. Remove it, or name another file with --job.")
    job = read_job(config, input=input, out="out").model_copy(update={"linked": {}})
    table = read_input(job)
    frame = table.frame
    schema, questions = assuming_people(lambda job: Synthesizer.of(job).describe(frame), job)
    of_person = next((each for each in questions if each.person is not None), None)

    text = _TEMPLATE.format(
        input=yaml_text(_as_seen_from(path, input)),
        read=_reading_section(job),
        kinds=_kinds_section(schema, without_reasons(frame, table.codebook), questions),
        format=_FORMAT_LINES[table.codebook.package],
        person=_person_question(of_person) if of_person else _person_section(schema, job.person),
        time=_time_line(schema),
        outcome=_outcome_section(schema),
        labels=_labels_section(schema),
        found=_found_section(schema),
    )
    write_bytes(path, text.encode())
    notices = [replaced_columns(schema), *(f"{q.doubt} Answer in the job file." for q in questions)]
    return list(filter(None, notices))


def _as_seen_from(job_file: str, url: str) -> str:
    """A relative path in a job file starts at that file's folder."""
    if is_relative_path(url) and "://" not in job_file:
        return os.path.relpath(url, Path(job_file).parent)
    return url


def _outcome_section(schema: Schema) -> str:
    """An example, which is the table's own if it seems to have a censored time."""
    for column in schema.columns:
        for event in status_columns(schema, column):
            return (
                f"# outcome: {yaml_text(column.name)}   # looks like a censored time\n"
                f"# event: {yaml_text(event)}   # or {{COLUMN: LEVEL}}"
            )
    return "# outcome: recovered"


def _reading_section(job: Job) -> str:
    settings = job.model_dump(mode="json", include=READING_SETTINGS, exclude_defaults=True)
    section = ""
    for name, value in settings.items():
        section += f"{name}: {yaml_text(value)}\n"
    return section


def _kinds_section(schema: Schema, frame: pd.DataFrame, questions: list[Question]) -> str:
    undecided = [name for question in questions for name in question.columns]
    lines = [
        _kind_line(column, has_gaps=frame[column.name].hasnans)
        for column in schema.columns
        if column.name in frame and column.name not in undecided
    ]
    for question in questions:
        if question.person is None:
            lines += _offered("If these are people's names", question.as_replaced)
        lines += _offered("If these are groups, and not people", question.as_groups)
    return "\n".join(lines)


def _offered(condition: str, kinds: dict[Name, Kind]) -> list[str]:
    lines = [f"  # {yaml_text(name)}: {kind}" for name, kind in kinds.items()]
    return [f"  # {condition}, take the # off:", *lines]


def _kind_line(column: Column, has_gaps: bool) -> str:
    line = f"  {yaml_text(column.name)}: {column.kind}"
    remarks = _remarks(column, has_gaps)
    return _with_remark(line, "; ".join(remarks)) if remarks else line


def _with_remark(line: str, remark: str) -> str:
    # A line break in a column's name would end the comment.
    return f"{line:<{REMARK_COLUMN}} # {printable(remark)}"


def _found_section(schema: Schema) -> str:
    lines = [
        _with_remark(f"    # {yaml_text(list(names))},", words)
        for names, words in found_logic(schema).items()
    ]
    return "\n".join(lines) or "    # (nothing was found)"


def _remarks(column: Column, has_gaps: bool) -> list[str]:
    remarks = []
    if column.pooled:
        remarks.append(f"{column.pooled} rare level(s) will not be released")
    if column.extremes:
        remarks.append(f"{column.extremes} extreme value(s): are they missing marks?")
    if has_gaps:
        remarks.append("has gaps")
    return remarks


def _person_question(question: Question) -> str:
    doubt = printable(question.doubt)
    lines = [
        textwrap.fill(doubt, COMMENT_WIDTH, initial_indent="# ", subsequent_indent="# "),
        "# If they are people, take the # off:",
        f"# person: {yaml_text(question.person)}",
    ]
    return "\n".join(lines)


def _person_section(schema: Schema, declared: Name | list[Name] | None) -> str:
    example = "# person: patient_id"
    if declared is not None:
        return f"person: {yaml_text(declared)}"
    person = schema.people.columns
    if not person:
        return example
    if all(schema.named[name].is_replaced for name in person):
        return f"person: {yaml_text(one_or_list(person))}"
    names = printable(quoted(person))
    return f"# Rows with the same {names} count as one person.\n{example}"


def _time_line(schema: Schema) -> str:
    time = schema.nesting.time
    line = "# time: day" if time is None else f"time: {yaml_text(time)}"
    return _with_remark(line, "what orders a person's rows; [] if nothing does")


def _labels_section(schema: Schema) -> str:
    if not schema.labels:
        return "#   (none)"
    return "\n".join(_label_comment(name, labels) for name, labels in schema.labels.items())


def _label_comment(name: Name, labels: list[str]) -> str:
    listed = ", ".join(yaml_text(label) for label in labels)
    return textwrap.fill(
        f"{yaml_text(name)}: {listed}",
        COMMENT_WIDTH,
        initial_indent="#   ",
        subsequent_indent="#     ",
        break_long_words=False,
    )
