"""Tells the columns that identify rows, and the numbers that are codes, from measurements."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from duckgower.arrays import Floats
from duckgower.reading.columns import Column
from duckgower.schema.evidence import ROWS_TO_BE_SURE, Texts, known, name_words, sample
from duckgower.schema.gaps import find_markers

_THINGS = (
    "acc(oun)?t|applica(nt|tion)|article|booking|card|case|claim|client|company|contact|contract"
    "|cust(omer)?|dept|device|driver|emp(loyee)?|flight|house(hold)?|inv(oice)?|item|listing|loan"
    "|mem(ber)?|movie|order|part(icipant)?|passenger|pat(ient)?|person|player|policy|prod(uct)?"
    "|receipt|rec(ord)?|ref(erence)?|reg(istration)?|resp(ondent)?|roll|sample|seq|serial"
    "|session|shop|site|staff|store|street|student|subj(ect)?|supplier|ticket|tracking|trans"
    "|transaction|trip|txn|user|vendor|visit(or)?|kunden?|artikel|auftrags?|rechnungs?|personal"
    "|mitglieds?|bestell|klant|cliente|commande|pedido"
)
_NUMBER = "no|nr|nbr|num|numb|number|nummer|numero|número|numéro|#|n °|nº"
_KEY_NAME = re.compile(
    rf"(.* )?(id|uu?id|guid|pk|identifier|identifiant|ssn|isbn|ean|upc|sku|imei|iban|barcode|mrn)"
    rf"|matricule|matrikel ?(nr|nummer)|id ?(\d|#)|.+ id [xy\d#]"
    rf"|id \w+|row (num|number)|(.* )?({_THINGS}) ?(id|key|ref|{_NUMBER})"
    rf"|(id|n ° |nº |numero ?|número ?|numéro ?)({_THINGS})"
)
"""Names, as name_words gives them, that only a key has. `lipid` and `education_num` are none."""
_PHONE_NAME = re.compile(rf"(.* )?((tele)?phone|mobile|fax)( ?({_NUMBER}))?")
_LOOSE_KEY_NAME = re.compile(
    rf"(.* )?({_NUMBER}|key|ref|idx|sno|seqn)|index|row(num|no)|\w+(?<![aeiou])id"
)
"""Names that hint at a key, such as `Widget No` or `TRACKID`."""
_WORDS_IN_ID = re.compile(r".*(lip|ac|sol|val|hum|gr|b|rap|cov|chlor|cer|ox|am|hybr)id|mid|kid")
_ROW_NAMES = re.compile(r"row ?names?|unnamed 0( \d)?|index level \d|level 0")
_MADE_UP_NAME = re.compile(r"(column|C|Unnamed: |\.\.\.)\d+|_\d+|")
_POSTCODE = re.compile(
    r"(?!.*\b(per|by|in) )(.* )?(zip ?(code|5)?|post(al)? ?code|pin ?code|plz|postleitzahl"
    r"|postnummer|cep|fips|(code|c[oó]digo) postal)( \d)?|postal"
)
_CODE_NAME = re.compile(
    r"(?!.*\bof )(.* )?(code|cd)|(area|country|dial|item|prod(uct)?|status)code"
)
_QUANTITY_NAME = re.compile(
    r"(?!rows|obs|points)\w{2,}[^su]s|(num|n|number) .+|(.* )?(count|quantity|qty|age|size|score"
    r"|rating|grade|level|amount|price|cost|weight|height|dose|tenure|experience|children)"
)
"""Plurals, such as `rooms`, and other words for what is counted or measured."""
_LEAST_PHONE_NUMBER = 1_000_000


def is_made_up(name: str) -> bool:
    """Whether a reader of files chose this name, for a column that had none."""
    return bool(_MADE_UP_NAME.fullmatch(name.strip()))


def is_free_text(column: Column, missing_values: tuple[str, ...]) -> bool:
    """Whether there are enough texts, all different, to be names or keys."""
    if not column.is_text or len(column.texts[0]) < ROWS_TO_BE_SURE:
        return False
    texts = Texts.of(column, missing_values)
    return len(texts) == texts.rows >= ROWS_TO_BE_SURE


def _all_differ(numbers: Floats) -> bool:
    return bool((np.diff(numbers) > 0).all() or np.diff(np.sort(numbers)).all())


@dataclass(frozen=True)
class Suspect:
    """A column, and the facts that the rules ask about. Each is found only when asked for."""

    column: Column
    is_first: bool
    has_headings: bool
    """The table's other columns have names of their own."""

    @cached_property
    def words(self) -> str:
        return name_words(self.column.name)

    def is_named(self, pattern: re.Pattern[str]) -> bool:
        return bool(pattern.fullmatch(self.words))

    @cached_property
    def _texts(self) -> Texts:
        return Texts.of(self.column, find_markers(self.column))

    @cached_property
    def is_whole(self) -> bool:
        """It seems to hold whole numbers only."""
        if self.column.family == "text":
            return self._texts.sample().all_match(r"\d+(\.0+)?")
        return (
            self.column.family == "number" and not (known(sample(self.column).numbers()) % 1).any()
        )

    @cached_property
    def has_decimals(self) -> bool:
        """Whether most of its texts are numbers with a decimal mark."""
        return self._texts.sample().mostly(r"-?\d*[.,]\d+")

    @cached_property
    def numbers(self) -> Floats:
        if self.column.family != "text":
            return known(self.column.numbers())
        return known(np.append(self.column.parsed()[0], np.nan)[self.column.texts[1]])

    @cached_property
    def all_differ(self) -> bool:
        if not self.column.is_text and np.abs(self.numbers).max(initial=0) < 2**53:
            return _all_differ(known(sample(self.column).numbers())) and _all_differ(self.numbers)
        texts = self._texts if self.column.is_text else Texts.of(self.column)
        return len(texts) == texts.rows


def _is_id(suspect: Suspect) -> bool:
    return suspect.column.name.strip().lower() == "id"


def _holds_row_names(suspect: Suspect) -> bool:
    """R and pandas save them under these names, or first and under no name."""
    is_unnamed = suspect.is_first and suspect.has_headings and is_made_up(suspect.column.name)
    if not (is_unnamed or suspect.is_named(_ROW_NAMES)):
        return False
    return suspect.is_whole or (suspect.column.family == "text" and suspect.all_differ)


def _is_postcode(suspect: Suspect) -> bool:
    if not suspect.is_named(_POSTCODE):
        return False
    if suspect.is_whole or not suspect.column.is_text:
        return suspect.is_whole
    return not (suspect.all_differ or suspect.has_decimals)


def _is_key(suspect: Suspect) -> bool:
    if suspect.column.sql_type == "UUID" or suspect.words.endswith(" id"):
        return True
    if suspect.is_named(_PHONE_NAME):  # It may as well be a bill, or a count.
        return suspect.is_whole and bool((suspect.numbers >= _LEAST_PHONE_NUMBER).all())
    return suspect.is_named(_KEY_NAME) and (suspect.column.family == "text" or suspect.is_whole)


def _is_unique_key(suspect: Suspect) -> bool:
    return _is_key(suspect) and suspect.all_differ


def _may_be_key(suspect: Suspect) -> bool:
    """Its name only hints at a key, so its place or its length must back that up."""
    is_hinted = suspect.is_named(_LOOSE_KEY_NAME) and not suspect.is_named(_WORDS_IN_ID)
    is_hinted = is_hinted or _is_code(suspect)
    is_long = len(suspect.column) >= ROWS_TO_BE_SURE and suspect.words not in ("number", "num")
    is_backed = suspect.is_first or is_long
    return is_hinted and is_backed and suspect.is_whole and suspect.all_differ


def _is_code(suspect: Suspect) -> bool:
    return suspect.is_named(_CODE_NAME) and suspect.is_whole


def _numbers_the_rows(suspect: Suspect) -> bool:
    if not (suspect.is_first and suspect.is_whole) or len(numbers := suspect.numbers) < 2:
        return False
    if numbers.min() not in (0, 1) or np.ptp(numbers) != len(numbers) - 1:
        return False
    if len(numbers) >= ROWS_TO_BE_SURE:
        return suspect.all_differ
    # In a short table, a run of numbers may well be data, if it is shuffled or named as such.
    return bool((np.diff(numbers) == 1).all()) and not suspect.is_named(_QUANTITY_NAME)


class Role(NamedTuple):
    test: Callable[[Suspect], bool]
    note: str
    is_compared: bool
    """As labels. Otherwise it is left out."""

    def kind(self, column: Column) -> str | None:
        """What the column is compared as, should the user give it a weight."""
        if self.test in (_is_id, _numbers_the_rows) and column.family in ("number", "time"):
            return "quantitative"
        return None if column.family in ("list", "point", "other") else "qualitative"


ROLES = (
    Role(_is_id, "named id, so an identifier", False),
    Role(_holds_row_names, "the row names of a data frame, so an identifier", False),
    Role(_is_postcode, "postcodes, so labels", True),
    Role(_is_unique_key, "a key whose values all differ, so an identifier", False),
    Role(_is_key, "a key whose values repeat, so a label", True),
    Role(_may_be_key, "named like a key, and its values all differ, so an identifier", False),
    Role(_is_code, "named as a code, so a label", True),
    Role(_numbers_the_rows, "numbers the rows, so an identifier", False),
)


def find_role(suspect: Suspect) -> Role | None:
    """The first role that fits. None for a column that its type and values must decide."""
    is_plain = suspect.column.family not in ("list", "point", "other")
    return next(
        (role for role in ROLES if (is_plain or role is ROLES[0]) and role.test(suspect)), None
    )
