"""Milvus filter expressions, built so that a value is only ever text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"})


@dataclass(frozen=True)
class Contains:
    """Matches a field that has this word anywhere in it. Letters and digits only, since patterns read the rest."""

    word: str

    def __post_init__(self) -> None:
        if not self.word.isalnum():
            raise ValueError(f"{self.word!r} is not made of letters and digits")


Where = Mapping[str, str | Sequence[str] | Contains | None]
"""Conditions that must all hold: a field equals a value, is one of several, or contains a word. None matches all."""


def expression(where: Where | None) -> str:
    """Build the Milvus filter expression for these conditions, with every value escaped."""
    return " and ".join(_condition(field, value) for field, value in (where or {}).items() if value is not None)


def _condition(field: str, value: str | Sequence[str] | Contains) -> str:
    """Write the filter for a field that equals a value, is one of several values, or contains a word."""
    if isinstance(value, Contains):
        return f'{field} like "%{value.word}%"'
    if isinstance(value, str):
        return f"{field} == {_quoted(value)}"
    return f"{field} in [{', '.join(map(_quoted, value))}]"


def _quoted(text: str) -> str:
    """Write a text as an escaped string in a Milvus filter."""
    return f'"{text.translate(_ESCAPES)}"'
