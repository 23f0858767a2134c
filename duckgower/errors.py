"""What duckgower raises and warns."""

import difflib
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class GowerError(ValueError):
    """Input that duckgower cannot use. The message names the place, the value and the remedy."""


class GowerWarning(UserWarning):
    """Text that has two readings. The message says which one was taken."""


def warn(message: str) -> None:
    """One line about the user's data, without the file and the line of our code that found it."""
    warnings.warn_explicit(message, GowerWarning, "duckgower", 0)


class Problems:
    """Gathers errors, so that the user sees them all at once."""

    def __init__(self, subject: str) -> None:
        self._subject = subject
        self._found: list[str] = []

    def add(self, place: str, problem: str) -> None:
        self._found.append(f"{place}: {problem}")

    @contextmanager
    def at(self, place: str) -> Iterator[None]:
        """Record a GowerError that the block raises, and carry on after the block."""
        try:
            yield
        except GowerError as error:
            self.add(place, str(error))

    def check(self) -> None:
        if len(self._found) == 1:
            raise GowerError(f"in {self._subject}, {self._found[0]}")
        if self._found:
            heading = f"{len(self._found)} problems in {self._subject}:"
            raise GowerError("\n  ".join([heading, *self._found]))


def suggest(word: str, choices: Iterable[str]) -> str:
    """The remedy for a word that is not among the choices."""
    choices = list(choices)
    if close := difflib.get_close_matches(word, choices, n=1, cutoff=0.7):
        return f"did you mean {close[0]!r}?"
    return "use one of " + ", ".join(choices[:12]) + (", ..." if len(choices) > 12 else "")
