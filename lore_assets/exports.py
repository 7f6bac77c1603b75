"""Export a story as Markdown, or as a batch file for making storyworlds from it."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import yaml

from branchwork_resources.text import words
from lore_assets import prose
from lore_assets.entry import LoreEntry
from lore_assets.errors import Conflict
from lore_assets.store.summaries import BLOCK_LINES

BATCH_SIZE = 8
LARGEST_CAST = 5
MOST_BEATS = 12
MOST_PLACES = 5
CAST_NAME_CHARACTERS = 60
PHRASE_CHARACTERS = 500
OPENING_CHARACTERS = 1200
STYLE_LINES = 300

_NOT_IN_CAST_NAME = re.compile(r"[<>\[\]:]")
_LIVE_MARKDOWN = re.compile(r"[<\[\\]|~(?=~)|%(?=%)|\{(?=>>)")
_PERSONS = {"first": ("i", "me", "my", "we"), "second": ("you", "your"), "third": ("he", "she", "him", "his", "her")}
_PAST, _PRESENT = ("was", "were", "had", "did", "said"), ("is", "are", "am", "has", "does", "says")


def markdown(title: str, paragraphs: Iterable[str]) -> str:
    """Return the story as Markdown. Anything that would become HTML, a link, an image or a comment is escaped."""
    body = "\n\n".join([f"# {title}", *(paragraph.strip() for paragraph in paragraphs)])
    return _LIVE_MARKDOWN.sub(r"\\\g<0>", body) + "\n"


def storyworld_batch(lore: Sequence[LoreEntry], story: Mapping[int, str], summaries: Mapping[range, str]) -> str:
    """Return a batch file for `branchwork run`, in which the most mentioned character is the player.

    `lore` is in order of importance, `story` maps line numbers to text, and `summaries` maps ranges of them to text.
    """
    characters = [entry for entry in lore if entry.entity_type == "character"]
    player = max(characters, key=lambda entry: len(entry.source_lines), default=None)
    cast: dict[str, dict[str, str]] = {}
    for entry in sorted(characters, key=lambda entry: entry is not player):
        name = _short(_NOT_IN_CAST_NAME.sub(" ", entry.entity_name), CAST_NAME_CHARACTERS)
        description = _short(entry.description, PHRASE_CHARACTERS)
        cast.setdefault(name.casefold(), {"name": name} | ({"description": description} if description else {}))
    if len(cast) < 2:
        raise Conflict("A storyworld needs two characters; update the lore, or add characters to it.")
    paragraphs = list(filter(prose.is_prose, story.values()))
    batch = {
        "size": BATCH_SIZE,
        "premise": _premise(lore, paragraphs),
        "outline": _outline(story, summaries),
        "cast": list(cast.values())[:LARGEST_CAST],
        "style": _style(paragraphs[:STYLE_LINES]),
    }
    return yaml.safe_dump({key: value for key, value in batch.items() if value}, sort_keys=False, allow_unicode=True)


def _premise(lore: Sequence[LoreEntry], paragraphs: Sequence[str]) -> str:
    """Return the story's opening paragraphs, followed by its main places and events."""
    parts = [_short(" ".join(paragraphs[:3]), OPENING_CHARACTERS)]
    for label, kind in (("Places", "location"), ("Events", "event")):
        if names := [_short(entry.entity_name, CAST_NAME_CHARACTERS) for entry in lore if entry.entity_type == kind]:
            parts.append(f"{label}: {', '.join(names[:MOST_PLACES])}.")
    return " ".join(parts).strip()


def _outline(story: Mapping[int, str], summaries: Mapping[range, str]) -> list[str]:
    """Return beats from all through the story. Where lines have no summary, every tenth paragraph stands in."""
    summarised = {number for span in summaries for number in span}
    others = [(number, text) for number, text in story.items() if number not in summarised and prose.is_prose(text)]
    blocks = {span.start: text for span, text in summaries.items()} | dict(others[::BLOCK_LINES])
    beats = [_short(text, PHRASE_CHARACTERS) for _, text in sorted(blocks.items())]
    if len(beats) <= MOST_BEATS:
        return beats
    return [beats[round(step * (len(beats) - 1) / (MOST_BEATS - 1))] for step in range(MOST_BEATS)]


def _style(paragraphs: Sequence[str]) -> dict[str, Any]:
    """Return a sample of the story's voice, and its person and tense if it is narrated in English."""
    told = words(" ".join(map(prose.narration, paragraphs)))
    counts = Counter(told)
    persons = {person: sum(counts[word] for word in pronouns) for person, pronouns in _PERSONS.items()}
    past = sum(counts[word] for word in _PAST) + sum(word.endswith("ed") for word in told) / 4
    present = sum(counts[word] for word in _PRESENT)
    style = {}
    if past + present and any(counts[word] for word in ("the", "and", "of")):
        # Someone who tells their own story speaks of others too.
        own = max(("first", "second"), key=persons.__getitem__)
        style["person"] = own if 3 * persons[own] > persons["third"] else "third"
        style["tense"] = "past" if past >= present else "present"
    if paragraphs:
        sample = max(paragraphs[len(paragraphs) // 2 :][:5], key=lambda text: len(prose.narration(text).split()))
        style["notes"] = f"Write in the voice of this passage: {_short(sample, PHRASE_CHARACTERS)}"
    return style


def _short(text: str, limit: int) -> str:
    """Shorten a text to one row of at most `limit` characters, cutting after a sentence if possible."""
    text = " ".join(text.split())
    return prose.split(text[: 2 * limit], limit)[0].strip()
