"""A story in the formats of other tools."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import yaml

from lore_assets.errors import Conflict
from lore_assets.store.entries import Entry

BATCH_SIZE = 8
LARGEST_CAST = 5
MOST_PHRASES = 5
CAST_NAME_CHARACTERS = 60
PHRASE_CHARACTERS = 200

_NOT_IN_CAST_NAME = re.compile(r"[<>\[\]:]")
_LIVE_MARKDOWN = re.compile(r"[<\[\\]")


def markdown(title: str, paragraphs: Iterable[str]) -> str:
    """Emphasis and headings keep their meaning. What would become HTML, a link or an image stays text."""
    body = "\n\n".join([f"# {title}", *(paragraph.strip() for paragraph in paragraphs)])
    return _LIVE_MARKDOWN.sub(r"\\\g<0>", body) + "\n"


def lorebook(lore: Sequence[Entry]) -> dict[str, Any]:
    """A SillyTavern World Info file. An entry is triggered by its names, and a pinned one is always present."""
    return {"entries": {str(uid): _world_info(uid, entry) for uid, entry in enumerate(lore)}}


def _world_info(uid: int, entry: Entry) -> dict[str, Any]:
    return {
        "uid": uid,
        "displayIndex": uid,
        # SillyTavern reads a key between slashes as a pattern, and anything in doubled braces as a macro.
        "key": [_without_macros(name).strip("/") for name in entry.names],
        "keysecondary": [],
        "comment": f"{entry.entity_name} ({entry.entity_type})",
        "content": _without_macros(entry.text),
        "constant": entry.pinned,
        "selective": False,
        "selectiveLogic": 0,
        "vectorized": False,
        "addMemo": True,
        "order": round(100 * entry.confidence),
        "position": 0,
        "depth": 4,
        "disable": False,
        "probability": 100,
        "useProbability": True,
        "matchWholeWords": True,
    }


def _without_macros(text: str) -> str:
    return re.sub(r"\{(?=\{)", "{ ", text)


def storyworld_batch(lore: Sequence[Entry]) -> str:
    """A batch file for `branchwork run`. `lore` is in order of importance, so the first character is the player."""
    of_kind = {
        kind: [entry for entry in lore if entry.entity_type == kind] for kind in ("character", "location", "event")
    }
    cast: dict[str, dict[str, str]] = {}
    for entry in of_kind["character"]:
        name = _short(_NOT_IN_CAST_NAME.sub(" ", entry.entity_name), CAST_NAME_CHARACTERS)
        description = _short(entry.description, PHRASE_CHARACTERS) or "a figure in the story"
        cast.setdefault(name.casefold(), {"name": name, "description": description})
    if len(cast) < 2:
        raise Conflict("A storyworld needs two characters; update the lore, or add characters to it.")
    batch = {
        "size": BATCH_SIZE,
        "settings": [_phrase(entry) for entry in of_kind["location"][:MOST_PHRASES]],
        "themes": [_phrase(entry) for entry in of_kind["event"][:MOST_PHRASES]],
        "cast": list(cast.values())[:LARGEST_CAST],
    }
    return yaml.safe_dump({key: value for key, value in batch.items() if value}, sort_keys=False, allow_unicode=True)


def _phrase(entry: Entry) -> str:
    name = f"the {entry.entity_name}" if entry.entity_name.islower() else entry.entity_name
    if entry.description and not entry.description.startswith("“"):
        name += f", {entry.description[0].lower()}{entry.description[1:]}"
    return _short(name, PHRASE_CHARACTERS)


def _short(text: str, limit: int) -> str:
    text = " ".join(text.split()).rstrip(".")
    return text if len(text) <= limit else text[:limit].rsplit(" ", 1)[0].rstrip(",;")
