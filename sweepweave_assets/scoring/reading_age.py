"""Measures how hard a world's English prose is to read."""

import re
from collections.abc import Iterable

from sweepweave_assets.scoring.wording import language_of
from sweepweave_assets.storyworld import World
from sweepweave_assets.storyworld.facts import original_id
from sweepweave_assets.storyworld.model import Encounter, Reaction
from sweepweave_assets.storyworld.wording import readable

YOUNGEST = 5.0
"""The age of a child in school grade 0."""

_WORD = re.compile(r"[^\W_]+(?:['’-][^\W_]+)*")
# A sentence does not end after a title such as Mrs., or where speech goes on with a tag: "Run!" she said.
_SENTENCE_END = re.compile(r"""(?<!\bMr)(?<!\bMrs)(?<!\bMs)(?<!\bDr)(?<!\bSt)[.!?…]+["'”’)]*\s+(?=[^a-z\s])|\n+""")


def reading_age(texts: Iterable[str]) -> float | None:
    """Return the age in years at which a reader can read these texts, or None if they have no words.

    It is the school grade by the Automated Readability Index (Senter and Smith, 1967), plus five. That formula counts
    letters, so it needs no dictionary of syllables.
    """
    sentences = [found for text in texts for part in _SENTENCE_END.split(text) if (found := _WORD.findall(part))]
    if not sentences:
        return None
    words = sum(map(len, sentences))
    letters = sum(character.isalnum() for sentence in sentences for word in sentence for character in word)
    return round(YOUNGEST + max(0, 4.71 * letters / words + 0.5 * words / len(sentences) - 21.43), 1)


def reading_age_of(world: World) -> float | None:
    """Return the reading age of a world's passages, or None if the world is not in English."""
    return reading_age(_passages(world)) if is_english(world) else None


def is_english(world: World) -> bool:
    """Return whether a world is in English, going by its prose if its file names no language."""
    language = world.document.get("language") or language_of(" ".join(_passages(world))[:5000])
    return str(language).lower().startswith("en")


def _passages(world: World) -> list[str]:
    """Return the text of a world's scenes and reactions, without their clones."""
    parts: list[Encounter | Reaction] = [*world.encounters, *world.reactions]
    return [readable(part.text) for part in parts if original_id(part.id) == part.id]
