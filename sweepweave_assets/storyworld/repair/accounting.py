"""Checks that a repaired world holds all the prose, effects, conditions and links of its input.

The input is searched as plain JSON, without the parser, so that what the parser misunderstands is still noticed.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from sweepweave_assets.storyworld.findings import quoted
from sweepweave_assets.storyworld.model import TRUE, Constant, Document, Encounter, World

_TEXT = re.compile(r"(?<!con)text|prose|body|content|label|narrat|prompt|description|passage", re.I)
_NOT_TEXT = re.compile(r"id|.*_id|.*type|keyring|character|property|pValue|encounters?|option|reaction|.*spools?|Set")
_COUNTED = {
    "effect": re.compile(r"effect(s|$)|changes$|^delta|^sets?$|^set_", re.I),
    "condition": re.compile(r"visib|performab|acceptab|condition|prereq|require|^(gate|if|when|unless)$", re.I),
    "desirability": re.compile(r"desirab|desiderata|^blend_x$|inclination", re.I),
}
_LINK = re.compile(r"consequence|next|go_?to|target|leads?_to|destination|^to$", re.I)
_HEADER = ("encounters", "characters", "authored_properties", "spools", "about_text")


@dataclass
class Account:
    """What a repair lost, and how many passages it kept."""

    lost: list[str] = field(default_factory=list)
    kept_passages: int = 0
    unread_passages: int = 0  # under keys that the engine does not know

    @property
    def mostly_lost(self) -> bool:
        """Whether more of the prose was lost under unknown keys than was kept."""
        return self.unread_passages > max(self.kept_passages, 2)


def account(document: Document, world: World, opening: int | None) -> Account:
    """Compare a file with its repaired world, and list the prose, effects, conditions and links that were lost.

    `opening` is an encounter whose condition and desirability the repair may have replaced, to make it first.
    """
    found = Account()
    written = document["encounters"]
    items = list(written.values() if isinstance(written, dict) else written)
    ids = {encounter.id for encounter in world.encounters}
    for item, encounter in zip((item for item in items if isinstance(item, dict)), world.encounters, strict=True):
        place = f"encounter {encounter.id}"
        _prose(found, item, place, _told(encounter))
        has, holds = Counter(_mechanics(item)), _held(encounter, encounter.index == opening)
        found.lost += [
            f"{count - holds[kind]} of the {count} {kind} entries of {place}."
            for kind, count in has.items()
            if count > holds[kind]
        ]
        nexts = {reaction.consequence for option in encounter.options for reaction in option.reactions} - {None}
        linked = {world.encounters[index].id for index in nexts if index is not None}
        found.lost += [f"The link from {place} to {name}." for name in sorted({*_links(item)} & ids - linked)]
    _prose(found, {"encounters": [item for item in items if not isinstance(item, dict)]}, "the list of encounters", "")
    for key, value in document.items():
        if key not in _HEADER and any(
            name in ("text", "text_script", "main_text", "options", "choices") for name, _ in _fields(value)
        ):
            _prose(found, {key: value}, "the file", "")
    return found


def _fields(node: Any) -> Iterator[tuple[str, Any]]:
    """Yield every key and value at any depth of some JSON, less what an earlier repair set aside."""
    if isinstance(node, list):
        for inner in node:
            yield from _fields(inner)
    elif isinstance(node, dict):
        for key, value in node.items():
            if not key.startswith("original_"):
                yield key, value
                yield from _fields(value)


def _spaced(text: str) -> str:
    """Collapse a text's white space into single spaces."""
    return " ".join(text.split())


def _told(encounter: Encounter) -> str:
    """Join all of an encounter's prose, with that of its options and reactions, into one text."""
    texts = [encounter.title, encounter.text]
    for option in encounter.options:
        texts += [option.text, *(reaction.text for reaction in option.reactions)]
    return _spaced(" ".join(texts))


def _passages(node: Any, keys: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], str]]:
    """Yield the prose in some JSON, each text with the keys that lead to it.

    Prose is any string under a key that names text, and any other that is long enough to be a sentence.
    """
    if isinstance(node, list):
        for inner in node:
            yield from _passages(inner, keys)
    elif isinstance(node, dict):
        for key, value in node.items():
            if not key.startswith("original_") and not (_NOT_TEXT.fullmatch(key) and _is_names(value)):
                yield from _passages(value, keys if key in ("value", "operands") else (*keys, key))
    elif isinstance(node, str) and node.strip():
        sentence = len(node.split()) > 3 or (len(node) > 12 and not node.isascii())
        if sentence or _TEXT.search(keys[-1]):
            yield keys, _spaced(node)


def _is_names(value: Any) -> bool:
    """Return whether a value is a short string or a list of them, and so IDs and not prose."""
    return all(isinstance(name, str) and len(name) < 60 for name in (value if isinstance(value, list) else [value]))


def _prose(found: Account, item: Document, place: str, told: str) -> None:
    """Count each text of an input object as kept or lost, by whether it is in the repaired prose, `told`."""
    for keys, text in _passages(item):
        if text in told:
            found.kept_passages += keys != ("title",)
        else:
            found.unread_passages += keys[-1] != "text_script" or not {"options", "reactions"} >= {*keys[:-1]}
            found.lost.append(f"The text {quoted(text)} of {place} ({'.'.join(keys)}).")


def _reads_state(script: Any) -> bool:
    """Return whether a script reads a character, an event or a spool, and so is not constant."""
    return any(key in ("character", "encounter", "spool") for key, _ in _fields(script))


def _mechanics(node: Any) -> Iterator[str]:
    """Yield `effect`, `condition` or `desirability` for each one in some JSON that is not constant."""
    if isinstance(node, list):
        for inner in node:
            yield from _mechanics(inner)
    elif isinstance(node, dict):
        for key, value in node.items():
            if key.startswith("original_") or key == "text_script" or not value or value is True:
                continue
            kind = next((kind for kind, pattern in _COUNTED.items() if pattern.search(key)), None)
            if kind is None:
                yield from _mechanics(value)
            elif kind == "effect":
                yield from [kind] * (len(value) if isinstance(value, list) else 1)
            elif _reads_state(value) or not key.endswith("_script"):
                yield kind


def _held(encounter: Encounter, opens: bool) -> Counter[str]:
    """Count the effects, conditions and varying desirabilities that a repaired encounter has."""
    reactions = [reaction for option in encounter.options for reaction in option.reactions]
    gates = [gate for option in encounter.options for gate in (option.visibility, option.performability)]
    return Counter(
        effect=sum(len(reaction.effects) for reaction in reactions),
        condition=sum(gate != TRUE for gate in gates) + (opens or encounter.acceptability != TRUE),
        desirability=sum(not isinstance(reaction.desirability, Constant) for reaction in reactions)
        + (opens or not isinstance(encounter.desirability, Constant)),
    )


def _links(item: Document) -> Iterator[str]:
    """Yield every string in an object that is under a key which suggests a link."""
    return (value for key, value in _fields(item) if isinstance(value, str) and _LINK.search(key))
