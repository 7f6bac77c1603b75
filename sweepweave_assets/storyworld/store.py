"""Numbers every value that a world's characters hold. Each such value is a slot."""

from collections.abc import Iterator
from typing import Any

from sweepweave_assets.storyworld.engine import declares, is_number
from sweepweave_assets.storyworld.model import Character, Document, Property, Slot

Address = tuple[str, ...]  # a character, a property, and the characters whom it is about

_DEEPEST = 8


def number(value: Any) -> float | None:
    """Convert a JSON value to a number, even from a string or a truth value, or return None if it is not one."""
    try:
        found = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return found if is_number(found) else None


def _leaves(value: Any, address: Address) -> Iterator[tuple[Address, float | None]]:
    """Yield the address and number of each value nested in a property. An empty mapping gives one None."""
    if not isinstance(value, dict):
        yield address, number(value)
    elif not value:
        yield (*address, address[0]), None
    else:
        for key, inner in value.items():
            yield from _leaves(inner, (*address, key))


def _stored(document: Document) -> Iterator[tuple[Address, float | None]]:
    """Yield the address and starting value of every number that a file's characters have."""
    for character in document["characters"]:
        for name, value in character["bnumber_properties"].items():
            yield from _leaves(value, (character["id"], name))


class Store:
    """The characters, properties and slots of a file, as the engine loads them."""

    def __init__(self, document: Document) -> None:
        self.declared = {item["id"]: item for item in document["authored_properties"]}
        self.characters = {c["id"]: Character(c["id"], c["name"], c["pronoun"]) for c in document["characters"]}
        self.properties = {
            name: Property(name, item["property_name"], int(min(max(item["depth"], 0), _DEEPEST)))
            for name, item in self.declared.items()
        }
        self.slots: list[Slot] = []
        self._places: dict[Address, int] = {}
        self._load(dict(_stored(document)))

    def _load(self, stored: dict[Address, float | None]) -> None:
        """Give a slot to each starting value whose property is declared for its character."""
        for address, value in stored.items():
            if value is not None and address[1] in self.declared and declares(self.declared[address[1]], address[0]):
                self._add(address, value)

    def _add(self, address: Address, value: float) -> None:
        """Add a slot with its starting value."""
        self._places[address] = len(self.slots)
        self.slots.append(Slot(address[0], address[1], address[2:], value))

    def find(self, address: Address) -> int | None:
        """Return the slot that a pointer reads, or None. A keyring that is too long stops at the number it meets."""
        for length in range(len(address), 1, -1):
            if (slot := self._places.get(address[:length])) is not None:
                return slot
        return None


class MeantStore(Store):
    """A store that creates any character, property or perception that a pointer names, as its author meant."""

    def __init__(self, document: Document, scale: float) -> None:
        self._scale = scale
        super().__init__(document)

    def _scaled(self, value: float) -> float:
        """Scale a value down if it is in whole points."""
        return value / self._scale if abs(value) > 1 else value

    def _load(self, stored: dict[Address, float | None]) -> None:
        """Give slots to the starting values, and declare the properties that they imply."""
        self._stored = {address: self._scaled(value) for address, value in stored.items() if value is not None}
        for address in stored:
            known = self.properties.get(address[1], Property(address[1], address[1], 0))
            self.properties[known.id] = Property(known.id, known.name, max(known.depth, len(address) - 2))
        for address, value in self._stored.items():
            if value or len(address) - 2 == self.properties[address[1]].depth:
                self.find(address)

    def find(self, address: Address) -> int:
        """Return the slot that a pointer names, and create it if need be.

        A keyring is cut to its property's depth. A perception of no one in particular is one of oneself.
        """
        owner, name = address[:2]
        if name not in self.properties:
            self.properties[name] = Property(name, name, min(len(address) - 2, _DEEPEST))
        length = self.properties[name].depth + 2
        address = (*address, *[owner] * length)[:length]
        if address not in self._places:
            self.characters.setdefault(owner, Character(owner, owner, "they"))
            default = self._scaled(number(self.declared.get(name, {}).get("default_value")) or 0.0)
            given = (self._stored.get(address[:n]) for n in range(length, 1, -1))
            self._add(address, next((value for value in given if value is not None), default))
        return self._places[address]
