"""A world's prose as a reader meets it: scenes, their choices and the reactions, cut into sentences and words."""

import html
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from branchwork_resources import text
from sweepweave_assets.storyworld import Encounter

Kind = Literal["scene", "option", "reaction"]

STOPS = ".!?…。！？؟۔।॥։።"
CLOSERS = "\"'”’“»«›」』)）]*_"
_MARKUP = re.compile(r"</?(?:[abipu]|br|hr|em|strong|span|div|img|h[1-6]|[ou]l|li|blockquote)\b[^<>]{0,500}>", re.I)
_PAGE_TURN = re.compile(r"\[\[[^\[\]]{0,200}\|continue\]\]")


def words(prose: str) -> list[str]:
    """The words in lower case, without numbers."""
    return [word for word in text.words(prose) if not word[0].isdigit()]


def name_words(names: Iterable[str]) -> set[str]:
    return {word for name in names for word in words(name) if len(word) > 2 and word != "the"}


def plain(written: str) -> str:
    """The text as the engine's page shows it."""
    shown = html.unescape(_MARKUP.sub(" ", _PAGE_TURN.sub("\n", written)))
    return "\n".join(" ".join(line.split()) for line in shown.splitlines() if line.strip())


def told(encounter: Encounter) -> str:
    """Its plain text, less an ending's closing line, such as "The End"."""
    story, _, last = (whole := plain(encounter.text)).rpartition("\n")
    return story if story and not encounter.options and len(last.split()) <= 3 and len(last) <= 20 else whole


@dataclass(frozen=True, eq=False)
class Sentence:
    text: str
    words: list[str]
    passage: "Passage"


@dataclass(frozen=True, eq=False)
class Passage:
    kind: Kind
    id: str
    text: str

    @cached_property
    def sentences(self) -> list[Sentence]:
        return [Sentence(part, found, self) for part in text.sentences(self.text) if (found := words(part))]

    @property
    def length(self) -> int:
        return sum(len(sentence.words) for sentence in self.sentences)


@dataclass(frozen=True)
class Choice:
    label: Passage
    reactions: list[Passage]


@dataclass(frozen=True)
class Scene:
    title: str
    body: Passage
    choices: list[Choice]


def passages(scenes: Sequence[Scene]) -> Iterator[Passage]:
    """Every passage but the label of a scene's only option, which just turns the page."""
    for scene in scenes:
        yield scene.body
        for choice in scene.choices:
            if len(scene.choices) > 1:
                yield choice.label
            yield from choice.reactions


def quote(sentence: Sentence | Passage) -> str:
    """Where a piece of prose is and what it says, short enough for a message."""
    passage = sentence.passage if isinstance(sentence, Sentence) else sentence
    line = " ".join(sentence.text.split())
    shown = line if len(line) <= 80 else f"{line[:45]} … {line[-30:]}"
    return f'{passage.kind} {passage.id}: "{shown}"'
