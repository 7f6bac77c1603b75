"""Counts, lists, hints and intervals in the sentences that users read."""

import difflib
from collections.abc import Iterable, Sequence, Sized


def listed(names: Sequence[str]) -> str:
    """Join the first three names with commas, and say how many more there are."""
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def nearest(given: str, known: Iterable[str]) -> str | None:
    """Return the known name that is closest to a mistyped one, ignoring case, or None if none is close."""
    folded = {name.casefold(): name for name in known}
    return next((folded[name] for name in difflib.get_close_matches(given.casefold(), folded, 1, 0.65)), None)


def counted(things: Sized | int, noun: str, plural: str | None = None) -> str:
    """Return a count with its noun, such as `1 world` or `1,200 worlds`."""
    count = things if isinstance(things, int) else len(things)
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def ranged(value: float, ends: Sequence[float] | None, style: str) -> str:
    """Format a value with its interval, such as `0.5 (0.4 to 0.6)`. `style` is a format specification."""
    return f"{value:{style}}" + (f" ({ends[0]:{style}} to {ends[1]:{style}})" if ends else "")
