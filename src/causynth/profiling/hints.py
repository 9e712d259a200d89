"""What an English header suggests about its column. A hint never overrules plain evidence in the values."""

import re
from typing import Literal, TypeAlias

Hint: TypeAlias = Literal[
    "person id", "person", "full name", "contact", "group", "id", "code", "count"
]

_PERSON = (
    r"(?:patient|pat|pt|person|subject|u?subj|participant|individual|respondent|member|client|customer|user"
    r"|employee|worker|student|pupil|child|resident|donor|applicant|volunteer|account)"
)
_GROUP = (
    r"(?:site|cent(?:re|er)|hospital|clinic|ward|practice|facility|school|region|state|province|county|district"
    r"|village|country|cluster|stratum|drug)"
)
_NUMBER = r" ?(?:id|no|nr|num|number|key|code)"

# The first pattern that matches the whole header gives the hint.
_PATTERNS: dict[Hint, str] = {
    "person id": rf"(?:.* )?(?:{_PERSON}{_NUMBER}|pid ?\w*|mrn|ssn|nhs ?(?:no|number))|id",
    "person": _PERSON,
    "full name": rf"(?:(?:full|{_PERSON}) ?)?name|(?:.* )?e ?mail(?: address)?",
    "contact": (
        rf"(?:.* )?(?:(?:first|last|full|given|family|middle|maiden|sur|fore|nick|{_PERSON}) ?name"
        r"|(?:tele)?phone(?: number| no)?|address|street|iban|passport)"
    ),
    "group": rf"(?:.* )?(?!hospital ?n[ou]){_GROUP}(?:{_NUMBER}| ?name)|{_GROUP}",  # That one is a patient's.
    "id": r"(?:.* )?(?:id|uuid|guid|identifier)|id .*|unnamed \d+|row ?(?:no|num|number|names?)",
    "code": r"(?:.* )?(?:code|zip|zipcode|postcode|fips|icd ?\d*)",
    "count": r"(?:.* )?(?:year|age|month|week|day|rank)s?",
}


def hint_of(header: object) -> Hint | None:
    words = words_of(header)
    return next((hint for hint, pattern in _PATTERNS.items() if re.fullmatch(pattern, words)), None)


def words_of(header: object) -> str:
    """`PatientID` and `patient_id` both give "patient id"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(header))
    return " ".join(re.findall(r"[^\W_]+", spaced.casefold()))
