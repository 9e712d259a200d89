"""Tables of people with planted identifiers, under headers that say nothing.

The benchmarks use these too.
"""

import string

import numpy as np
import pandas as pd

RARE = "Kuru"
"""The diagnosis that one person has."""
MIN_ROWS_OF_RARE = 6
"""More than the default `min_people`, so that counting rows for people would release it."""
FIRST_NAMES = 25
"""So few that people share them, as real ones do."""
CHANCE_MATCHES = {"birth date": 0.1, "birth date text": 0.1, "short number": 0.1, "latitude": 0.01}
"""The share of fresh values that may land on a real one. Other identifiers must never recur."""


def words(rng, count, alphabet="bdfghklmnprstv", vowels="aeiou"):
    def syllable():
        return rng.choice(list(alphabet)) + rng.choice(list(vowels))

    def word():
        syllables = [syllable() for _ in range(rng.integers(2, 5))]
        return "".join(syllables).title()

    return np.array([word() for _ in range(count)])


def names(rng, count, between=" ", **letters):
    first_names = rng.choice(words(rng, FIRST_NAMES, **letters), count)
    last_names = words(rng, count, **letters)
    return [f"{first}{between}{last}" for first, last in zip(first_names, last_names, strict=True)]


def days(rng, count, start, span):
    offsets = rng.choice(span, count, replace=False)
    return pd.Timestamp(start) + pd.to_timedelta(offsets, "D")


def letters(rng, count):
    return "".join(rng.choice(list(string.ascii_uppercase), count))


IDENTIFIERS = {
    "name": names,
    "upper name": lambda rng, n: [name.upper() for name in names(rng, n, ", ")],
    "cyrillic name": lambda rng, n: names(rng, n, alphabet="бвгдклмнпрст", vowels="аеиоу"),
    "chinese name": lambda rng, n: [
        "".join(map(chr, rng.integers(0x4E00, 0x6000, 3))) for _ in range(n)
    ],
    "surname": lambda rng, n: [word + "son" for word in words(rng, n)],
    "e-mail": lambda rng, n: [f"{name.lower()}@example.org" for name in names(rng, n, ".")],
    "phone": lambda rng, n: [
        f"+46 70 {x // 1000} {x % 1000:03}" for x in rng.integers(10**6, 10**7, n)
    ],
    "phone number": lambda rng, n: rng.integers(77 * 10**8, 78 * 10**8, n),
    "record number": lambda rng, n: rng.integers(10**6, 10**7, n).astype(float),
    "short number": lambda rng, n: 10_000 + rng.choice(90_000, n, replace=False),
    "serial": lambda rng, n: [f"K{i:04}" for i in rng.permutation(n)],
    "uuid": lambda rng, n: [rng.bytes(16).hex() for _ in range(n)],
    "address": lambda rng, n: [f"{word}vägen {rng.integers(1, 200)}" for word in words(rng, n)],
    "postcode": lambda rng, n: [
        f"LS{rng.integers(1, 30)} {rng.integers(10)}{letters(rng, 2)}" for _ in range(n)
    ],
    "birth date": lambda rng, n: days(rng, n, "1930-01-01", 27_000),
    "birth date text": lambda rng, n: days(rng, n, "1930-01-01", 27_000).strftime("%Y-%m-%d"),
    "latitude": lambda rng, n: rng.uniform(51, 52, n).round(6),
}
VISITS = {
    "two": lambda rng, n: np.full(n, 2),
    "six": lambda rng, n: np.full(n, 6),
    "forty": lambda rng, n: np.full(n, 40),
    "one to ten": lambda rng, n: rng.integers(1, 11, n),
    "geometric": lambda rng, n: rng.geometric(0.2, n),
}


def planted_table(rng, identifiers, visits="six", people=80, shuffled=False, gaps=0.0):
    """The table, and the header of each identifier. The first person has the diagnosis `RARE`."""
    rows_of_person = VISITS[visits](rng, people)
    rows_of_person[0] = max(rows_of_person[0], MIN_ROWS_OF_RARE)
    person = np.repeat(np.arange(people), rows_of_person)
    if shuffled:
        person = rng.permutation(person)
    rows = len(person)
    diagnoses = np.array([RARE, *rng.choice(["asthma", "gout", "lupus"], people - 1)])

    columns = {}
    for kind in identifiers:
        values = pd.Series(IDENTIFIERS[kind](rng, people))
        columns[kind] = values.take(person).reset_index(drop=True)
    if gaps:
        columns = {kind: cells.mask(rng.random(rows) < gaps) for kind, cells in columns.items()}
    columns |= {
        "diagnosis": diagnoses[person],
        "sex": rng.choice(["K", "M"], people)[person],
        "pressure": rng.normal(130, 15, rows).round(),
        "ward": rng.choice(list("ABC"), rows),
    }

    headers = {kind: f"{letters(rng, 3).lower()}_{i}x" for i, kind in enumerate(columns)}
    table = pd.DataFrame(columns).rename(columns=headers)
    table = table[rng.permutation(table.columns)]
    return table, {kind: headers[kind] for kind in identifiers}


def leaked(real, synthetic, headers):
    """The identifiers that recur beyond chance, and `RARE` if it does at all."""
    found = []
    for kind, header in headers.items():
        is_real = synthetic[header].isin(real[header].dropna())
        if is_real.mean() > CHANCE_MATCHES.get(kind, 0):
            found.append(kind)
    if synthetic.isin([RARE]).any(axis=None):
        found.append(RARE)
    return found
