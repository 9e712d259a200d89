"""What each check asks, and what its failure means, in words for a reader of the report."""

from typing import NamedTuple


class Question(NamedTuple):
    asks: str
    if_failed: str


PRIVACY = {
    "real_identifiers": Question("Are all ids fresh?", "The table holds real people's ids."),
    "identifying_values": Question(
        "Are real names, contacts and birth dates absent?",
        "The table or its report holds values that point at real people, such as names.",
    ),
    "table_copies": Question(
        "Is the table free of real rows, beyond chance?", "The table holds real people's rows."
    ),
    "table_near_copies": Question(
        "And of real rows that were only slightly changed?",
        "The table holds real people's rows, only slightly changed.",
    ),
    "table_trajectories": Question(
        "And of real people's whole histories?", "The table holds real people's histories."
    ),
    "copies": Question(
        "Does the method avoid copying the people it learned from?",
        "The method copies some of the people it learns from.",
    ),
    "near_copies": Question(
        "And nearly copying them?", "The method nearly copies some of the people it learns from."
    ),
    "trajectories": Question(
        "And nearly copying their histories?", "The method nearly copies people's histories."
    ),
    "membership": Question(
        "Is it hard to tell from similar rows who took part?",
        "Someone who knows a person's record could tell that they took part.",
    ),
    "tracing": Question(
        "And hard to tell it from the averages?",
        "Someone who knows a person's record could tell from the averages that they took part.",
    ),
    "confident_guesses": Question(
        "Are even the surest of those guesses often wrong?",
        "For some people, one could tell with confidence that they took part.",
    ),
    "outlier_membership": Question(
        "Are unusual people hidden as well?", "One could tell that unusual people took part."
    ),
    "outlier_guesses": Question(
        "Even from the surest guesses?",
        "For some unusual people, one could tell with confidence that they took part.",
    ),
    "singling_out": Question(
        "Is it hard to describe exactly one real person?",
        "The table helps to write descriptions that fit exactly one real person.",
    ),
    "inference": Question(
        "Does taking part reveal no more of a sensitive column?",
        "The table tells a sensitive value of those who took part better than that of others.",
    ),
}
FIDELITY = {
    "valid_table": Question(
        "Does it keep the declared rules?", "The table breaks a rule that was declared."
    ),
    "keys": Question("Do the tables join?", "Some rows have no parent, or share a key."),
    "impossible_rows": Question(
        "Could every row be real?", "Some rows break rules that all real rows keep."
    ),
    "usual_formulas": Question(
        "Do its numbers add up as often as the real ones do?",
        "A formula that many real rows keep was lost.",
    ),
    "columns": Question(
        "Does each column look like the real one?", "A column is unlike the real one."
    ),
    "durations": Question(
        "And the times between its dates?", "The time between two dates is unlike the real one."
    ),
    "dependence": Question(
        "Do the columns go together as the real ones do?",
        "Too much of how the columns go together was lost.",
    ),
    "nesting": Question(
        "Do the rows of a person or a group go together?",
        "The rows of a person or a group do not go together as real ones do.",
    ),
    "treatment_effect": Question(
        "Does it give the same answer about the treatment?",
        "The table gives another answer about the treatment.",
    ),
    "intervention": Question(
        "Do the rows under the intervention show the real effect?",
        "The rows under the intervention show another effect than the real table.",
    ),
    "analyses": Question(
        "Do the declared analyses give the same results?",
        "A declared analysis gives another result.",
    ),
    "interval_widths": Question(
        "Are those answers as certain as the real ones?",
        "An answer looks more or less certain than it is, which changes its conclusion.",
    ),
    "other_effects": Question(
        "Does it agree on clear effects on other columns?",
        "A clear difference between the arms was lost or made up.",
    ),
    "undeclared_analyses": Question(
        "Do most other clear findings remain?", "Too many of the real findings are lost."
    ),
}


def question_of(finding_id: str) -> Question:
    return (PRIVACY | FIDELITY)[finding_id.partition(":")[0]]


def is_about_privacy(finding_id: str) -> bool:
    return finding_id.partition(":")[0] in PRIVACY
