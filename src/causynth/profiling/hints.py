"""What an English header suggests about its column.

A hint never overrules plain evidence in the values.
"""

import re
from typing import Literal, TypeAlias

Hint: TypeAlias = Literal[
    "person id", "person", "full name", "contact", "group", "id", "code", "count"
]

_ANY_WORDS = r"(?:.* )?"
_PERSON = (
    r"(?:patient|pat|pt|person|subject|u?subj|participant|individual|respondent|member|client"
    r"|customer|user|employee|worker|student|pupil|child|resident|donor|applicant|volunteer"
    r"|account)"
)
_GROUP = (
    r"(?:site|cent(?:re|er)|hospital|clinic|ward|practice|facility|school|region|state|province"
    r"|county|district|village|country|cluster|stratum|drug)"
)
_ID_SUFFIX = r" ?(?:id|no|nr|num|number|key|code)"
_NAME = rf"(?:first|last|full|given|family|middle|maiden|sur|fore|nick|{_PERSON}) ?name"
_PHONE = r"(?:tele)?phone(?: number| no)?"
_NOT_HOSPITAL_NUMBER = r"(?!hospital ?n[ou])"  # That one is a patient's.

# The first pattern that matches the whole header gives the hint.
_PATTERNS: dict[Hint, str] = {
    "person id": rf"{_ANY_WORDS}(?:{_PERSON}{_ID_SUFFIX}|pid ?\w*|mrn|ssn|nhs ?(?:no|number))|id",
    "person": _PERSON,
    "full name": rf"(?:(?:full|{_PERSON}) ?)?name|{_ANY_WORDS}e ?mail(?: address)?",
    "contact": rf"{_ANY_WORDS}(?:{_NAME}|{_PHONE}|address|street|iban|passport)",
    "group": rf"{_ANY_WORDS}{_NOT_HOSPITAL_NUMBER}{_GROUP}(?:{_ID_SUFFIX}| ?name)|{_GROUP}",
    "id": (
        rf"{_ANY_WORDS}(?:id|uuid|guid|identifier)|id .*"
        r"|unnamed \d+|row ?(?:no|num|number|names?)"
    ),
    "code": rf"{_ANY_WORDS}(?:code|zip|zipcode|postcode|fips|icd ?\d*)",
    "count": rf"{_ANY_WORDS}(?:year|age|month|week|day|rank)s?",
}


def hint_of(header: object) -> Hint | None:
    words = words_of(header)
    for hint, pattern in _PATTERNS.items():
        if re.fullmatch(pattern, words):
            return hint
    return None


def words_of(header: object) -> str:
    """`PatientID` and `patient_id` both give "patient id"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(header))
    words = re.findall(r"[^\W_]+", spaced.casefold())
    return " ".join(words)
