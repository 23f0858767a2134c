"""Invented people with typos and gaps, for the tests and benchmarks of dedupe and link."""

import datetime
import random
import string

import pyarrow as pa

_SYLLABLES = [
    start + vowel for start in "bcdfghjklmnprstvwz" for vowel in ("a", "e", "i", "o", "ur")
]
_COLUMNS = ("first_name", "surname", "born", "street", "city", "phone")
_TYPO_CHANCE, _GAP_CHANCE = 0.15, 0.08


def _words(draw: random.Random, count: int, rows: int) -> list[str]:
    """A word for each row, out of so many. As with names, a few are very common."""
    words = ["".join(draw.choices(_SYLLABLES, k=draw.randint(2, 4))).title() for _ in range(count)]
    return draw.choices(words, [1 / (rank + 10) for rank in range(count)], k=rows)


def _damaged(draw: random.Random, text: str) -> str | None:
    chance, at = draw.random(), draw.randrange(len(text))
    if chance < _GAP_CHANCE:
        return None
    if chance < _GAP_CHANCE + _TYPO_CHANCE:
        wrong = draw.choice(string.digits if text[at].isdigit() else string.ascii_lowercase)
        return text[:at] + wrong + text[at + 1 :]
    return text


def people(rows: int, repeated: float, seed: int = 0) -> pa.Table:
    """Shuffled records, this share of which repeat an earlier person. `person` is the truth."""
    draw, count = random.Random(seed), rows - round(rows * repeated)
    first_day = datetime.date(1940, 1, 1)
    originals = list(
        zip(
            _words(draw, 2000, count),
            _words(draw, 20_000, count),
            [str(first_day + datetime.timedelta(draw.randrange(24_000))) for _ in range(count)],
            [f"{draw.randint(1, 200)} {name} Road" for name in _words(draw, 10_000, count)],
            _words(draw, 500, count),
            [f"07{draw.randrange(10**9):09}" for _ in range(count)],
            strict=True,
        )
    )
    records: list[tuple[object, ...]] = [(at, *each) for at, each in enumerate(originals)]
    for at in draw.choices(range(count), k=rows - count):
        records.append((at, *(_damaged(draw, text) for text in originals[at])))
    draw.shuffle(records)
    columns = dict(zip(("person", *_COLUMNS), zip(*records, strict=True), strict=True))
    return pa.table({"id": range(rows), **columns})
