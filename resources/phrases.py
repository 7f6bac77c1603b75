"""Counts, lists and intervals in the sentences that users read."""

from collections.abc import Sequence, Sized


def listed(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def counted(things: Sized | int, noun: str, plural: str | None = None) -> str:
    count = things if isinstance(things, int) else len(things)
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def ranged(value: float, ends: Sequence[float] | None, style: str) -> str:
    return f"{value:{style}}" + (f" ({ends[0]:{style}} to {ends[1]:{style}})" if ends else "")
