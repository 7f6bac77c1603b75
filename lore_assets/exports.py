"""A story as Markdown, and as the brief for a batch of storyworlds."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import yaml

from branchwork_resources.text import words
from lore_assets import prose
from lore_assets.entry import LoreEntry
from lore_assets.errors import Conflict
from lore_assets.store.summaries import block_start

BATCH_SIZE = 8
LARGEST_CAST = 5
MOST_BEATS = 12
MOST_PLACES = 5
CAST_NAME_CHARACTERS = 60
PHRASE_CHARACTERS = 500
OPENING_CHARACTERS = 1200
STYLE_LINES = 300

_NOT_IN_CAST_NAME = re.compile(r"[<>\[\]:]")
_LIVE_MARKDOWN = re.compile(r"[<\[\\]")
_PERSONS = {"first": ("i", "me", "my", "we"), "second": ("you", "your"), "third": ("he", "she", "him", "his", "her")}
_PAST, _PRESENT = ("was", "were", "had", "did", "said"), ("is", "are", "am", "has", "does", "says")


def markdown(title: str, paragraphs: Iterable[str]) -> str:
    """Emphasis and headings keep their meaning. What would become HTML, a link or an image stays text."""
    body = "\n\n".join([f"# {title}", *(paragraph.strip() for paragraph in paragraphs)])
    return _LIVE_MARKDOWN.sub(r"\\\g<0>", body) + "\n"


def storyworld_batch(lore: Sequence[LoreEntry], story: Mapping[int, str], summaries: Mapping[int, str]) -> str:
    """A batch file for `branchwork run`. `lore` is in order of importance, so the first character is the player.

    The lines are given by their numbers, and the summaries by the number of their first line.
    """
    cast: dict[str, dict[str, str]] = {}
    for entry in (entry for entry in lore if entry.entity_type == "character"):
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
    """How the story opens, in its own words, and what it is set among."""
    parts = [_short(" ".join(paragraphs[:3]), OPENING_CHARACTERS)]
    for label, kind in (("Places", "location"), ("Events", "event")):
        if names := [_short(entry.entity_name, CAST_NAME_CHARACTERS) for entry in lore if entry.entity_type == kind]:
            parts.append(f"{label}: {', '.join(names[:MOST_PLACES])}.")
    return " ".join(parts).strip()


def _outline(story: Mapping[int, str], summaries: Mapping[int, str]) -> list[str]:
    """Beats from all through the story: the summary of a block of lines, or its first paragraph where it has none."""
    blocks = dict(summaries)
    for number, text in story.items():
        if prose.is_prose(text):
            blocks.setdefault(block_start(number), text)
    beats = [_short(text, PHRASE_CHARACTERS) for _, text in sorted(blocks.items())]
    if len(beats) <= MOST_BEATS:
        return beats
    return [beats[round(step * (len(beats) - 1) / (MOST_BEATS - 1))] for step in range(MOST_BEATS)]


def _style(paragraphs: Sequence[str]) -> dict[str, Any]:
    """Person and tense, where the narration shows them in English, and a sample of the voice."""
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
    """On one line, cut after a sentence if possible."""
    text = " ".join(text.split())
    return prose.split(text[: 2 * limit], limit)[0].strip()
