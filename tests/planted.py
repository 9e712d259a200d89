"""Tables of people with planted identifiers, under headers that say nothing. The benchmarks use these too."""

import string

import numpy as np
import pandas as pd

RARE = "Kuru"


def words(rng, count, alphabet="bdfghklmnprstv", vowels="aeiou"):
    def word():
        return "".join(
            rng.choice(list(alphabet)) + rng.choice(list(vowels)) for _ in range(rng.integers(2, 5))
        ).title()

    return np.array([word() for _ in range(count)])


def names(rng, count, between=" ", **letters):
    first = rng.choice(words(rng, 25, **letters), count)
    return [f"{a}{between}{b}" for a, b in zip(first, words(rng, count, **letters), strict=True)]


def days(rng, count, start, span):
    return pd.Timestamp(start) + pd.to_timedelta(rng.choice(span, count, replace=False), "D")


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
    """The table, and the header of each identifier. One person has the diagnosis `RARE`, on six rows or more."""
    counts = VISITS[visits](rng, people)
    counts[0] = max(counts[0], 6)
    person = np.repeat(np.arange(people), counts)
    person = rng.permutation(person) if shuffled else person
    diagnoses = np.r_[[RARE], rng.choice(["asthma", "gout", "lupus"], people - 1)]
    columns = {
        kind: pd.Series(IDENTIFIERS[kind](rng, people)).take(person).reset_index(drop=True)
        for kind in identifiers
    }
    columns = {
        kind: cells.mask(rng.random(len(cells)) < gaps) if gaps else cells
        for kind, cells in columns.items()
    }
    columns |= {
        "diagnosis": diagnoses[person],
        "sex": rng.choice(["K", "M"], people)[person],
        "pressure": rng.normal(130, 15, len(person)).round(),
        "ward": rng.choice(list("ABC"), len(person)),
    }
    headers = {kind: f"{letters(rng, 3).lower()}_{i}x" for i, kind in enumerate(columns)}
    table = pd.DataFrame(columns).rename(columns=headers)
    return table[rng.permutation(table.columns)], {kind: headers[kind] for kind in identifiers}


def leaked(real, synthetic, headers):
    """The identifiers that recur. A fresh date or short number may land on a real one, so those are allowed a tenth."""
    allowed = {
        kind: 0.1 if "date" in kind or kind == "short number" else 0.01 * (kind == "latitude")
        for kind in headers
    }
    shares = {
        kind: synthetic[name].isin(real[name].dropna()).mean() for kind, name in headers.items()
    }
    return [kind for kind in headers if shares[kind] > allowed[kind]] + [RARE] * int(
        synthetic.isin([RARE]).any(axis=None)
    )
