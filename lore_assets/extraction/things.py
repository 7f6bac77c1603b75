"""Ask the language model for what the name model misses: things without capitals, and names in other scripts."""

import re
from collections.abc import Iterator

from branchwork_resources.models.language import Field, Form
from branchwork_resources.models.language.pattern import chars, repeat, sequence
from lore_assets import prose
from lore_assets.asking import Question
from lore_assets.entry import Kind
from lore_assets.extraction import lexicon
from lore_assets.extraction.spotting import CLEAR, LONGEST_NAME
from lore_assets.mentions import NameFinder, follows_determiner, is_unspaced, name_key
from lore_assets.roles import EXTRACTOR, Task
from lore_assets.store.sightings import Sighting

READ = Task(
    EXTRACTOR,
    "List the characters, locations, items and events that matter in the passage of a story. Copy each name exactly "
    "as the passage spells it. Write none where there are none.",
    (
        (
            "Passage:\nOdile hid the brass astrolabe in the boathouse. Since the Salt Riots, nobody in Quenby but old "
            "Fenwick had trusted her.",
            "Characters: Odile, Fenwick\nLocations: boathouse, Quenby\nItems: brass astrolabe\nEvents: Salt Riots\n",
        ),
    ),
)

_KINDS: dict[str, Kind] = {"Characters": "character", "Locations": "location", "Items": "item", "Events": "event"}
_NAME_WORD = repeat(chars(r"^ ,\n"), 1, 24)
_NAME = sequence(_NAME_WORD, repeat(sequence(" ", _NAME_WORD), 0, 3))
_NAMES = sequence(_NAME, repeat(sequence(", ", _NAME), 0, 5))
_LISTS = Form(tuple(Field(label, _NAMES) for label in _KINDS))
_DESCRIBED = re.compile(r"\b([A-Z]\w+)(?:,| is| was) an? (?:[\w-]+ ){0,3}$")
"""Matches a name before a phrase that only describes it, as in `Fenwick, a gruff old ferryman`."""


def question_about(passage: str) -> Question:
    """Return the request for the names in a passage."""
    return Question(READ.request(f"Passage:\n{passage}", form=_LISTS))


def names_in_reply(reply: str, line: str) -> Iterator[Sighting]:
    """Yield those of the reply's names that really are in the line."""
    for label, names in _LISTS.read(reply).items():
        for proposal in names.split(","):
            if name := _as_written(proposal, line, _KINDS[label]):
                kind = lexicon.NOUNS.get(name_key(name)[-1]) if name.islower() else None
                yield Sighting(name, kind or _KINDS[label], CLEAR, proposed=True)


def _as_written(proposal: str, line: str, kind: Kind) -> str | None:
    """Return a proposed name as the line spells it, or None if it is not there or is not worth an entry."""
    words = proposal.strip(" .\"'“”*").split()
    while words and words[0].lower() in prose.FUNCTION_WORDS:
        words.pop(0)
    name = " ".join(words)
    mentions = NameFinder([[name]], casual=True).find(line)
    if not mentions or len(words) > LONGEST_NAME or words[-1].lower() in prose.FUNCTION_WORDS | lexicon.NOT_NAMES:
        return None
    if is_unspaced(name) or (name[0].isupper() and name[0] > "ɏ"):
        return name
    written, before = " ".join(line[mentions[0].start : mentions[0].end].split()), name_key(line[: mentions[0].start])
    if not written.islower():
        # People and places with capitals are for the name model to judge.
        return written if kind in ("item", "event") and written.istitle() and before[-1:] == ("the",) else None
    described = _DESCRIBED.search(line, endpos=mentions[0].start)
    if described and described[1].lower() not in prose.FUNCTION_WORDS:
        return None
    is_phrase = len(words) > 1 and not prose.FUNCTION_WORDS.intersection(name_key(written))
    return written if (is_phrase or written in lexicon.NOUNS) and follows_determiner(before, len(before)) else None
