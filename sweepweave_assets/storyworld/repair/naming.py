"""Renames the objects of a file whose IDs are duplicated or reserved."""

from collections.abc import Collection, Iterator
from itertools import count

from sweepweave_assets.storyworld.engine import RESERVED_IDS
from sweepweave_assets.storyworld.model import Document


def fresh(name: str, taken: Collection[str]) -> str:
    """Return `name` if it is not taken, and otherwise the first of `name_2`, `name_3` and so on that is free."""
    return name if name not in taken else next(f"{name}_{n}" for n in count(2) if f"{name}_{n}" not in taken)


def _rename_repeats(kind: str, items: list[Document], reserved: Collection[str] = ()) -> Iterator[str]:
    """Give a new ID to each object whose ID is reserved or repeats an earlier one, and describe each change."""
    met = set(reserved)
    taken = met | {item["id"] for item in items}
    suffixes: dict[str, Iterator[int]] = {}
    for item in items:
        name = item["id"]
        if name in met:
            numbers = suffixes.setdefault(name, count(2))
            item["id"] = next(new for n in numbers if (new := f"{name}_{n}") not in taken)
            taken.add(item["id"])
            yield f"{kind} {name} to {item['id']}"
        met.add(name)


def rename_repeats(layout: Document) -> list[str]:
    """Give every object in a file an ID of its own, and return a description of each renaming.

    Among objects that can be linked to, the last one with an ID keeps it.
    """
    options = [option for encounter in layout["encounters"] for option in encounter["options"]]
    return [
        *_rename_repeats("character", layout["characters"][::-1]),
        *_rename_repeats("property", layout["authored_properties"][::-1]),
        *_rename_repeats("spool", layout["spools"][::-1]),
        *_rename_repeats("encounter", layout["encounters"][::-1], RESERVED_IDS),
        *_rename_repeats("option", options),
        *_rename_repeats("reaction", [reaction for option in options for reaction in option["reactions"]]),
    ]
