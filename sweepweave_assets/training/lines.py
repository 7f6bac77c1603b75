"""The lines of a stored reply, whatever its form was."""

from branchwork_resources import text
from sweepweave_assets.scoring.passages import CLOSERS, STOPS


def lines_of(reply: str) -> dict[str, str]:
    lines = (line.rstrip().partition(": ") for line in reply.split("\n"))
    return {label: value for label, _, value in lines if value}


def words(prose: str) -> str:
    return f" {' '.join(text.words(prose))} "


def makes_up(value: str, passage: str) -> bool:
    """Whether a line is part of a passage's prose. A title or a word from a menu may occur there by chance."""
    return value.rstrip(f"{CLOSERS} ").endswith(tuple(STOPS)) and words(value) in words(passage)
