"""A world's prose as a reader meets it: scenes, their choices and the reactions, cut into sentences and words."""

import html
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import regex

Kind = Literal["scene", "option", "reaction"]

STOPS = ".!?…。！？؟۔।॥։።"
CLOSERS = "\"'”’“»«›」』)）]*_"
_MARKUP = re.compile(r"</?(?:[abipu]|br|hr|em|strong|span|div|img|h[1-6]|[ou]l|li|blockquote)\b[^<>]{0,500}>", re.I)
_PAGE_TURN = re.compile(r"\[\[[^\[\]]{0,200}\|continue\]\]")
# A full stop ends a sentence unless it follows a title or an initial, or the next word is in lower case.
_SPACE_BETWEEN = (
    rf" (?<=[{STOPS}][{regex.escape(CLOSERS)}]{{0,2}} )"
    r"(?<!\b(?:Mrs?|Ms|Dr|St|Prof|Capt|Lt|Sgt|Gen|Col|\p{Lu})\. )(?!\p{Ll})"
)
_ASCII_BREAK = regex.compile(rf"{_SPACE_BETWEEN}|\n")  # Faster, since it can skip to each space.
_BREAK = regex.compile(rf"{_SPACE_BETWEEN}|\n|(?<=[。！？][」』”]?)(?![」』”])")
# Scripts that put no spaces between words are read two characters at a time.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}ー"
_WORD = regex.compile(rf"(?V1)[{_UNSPACED}]{{1,2}}|[[\p{{L}}\p{{M}}]--[{_UNSPACED}]]+(?:'\p{{Latin}}+)?")
_ASCII_WORD = re.compile(r"[a-z]+(?:'[a-z]+)?")


def words(text: str) -> list[str]:
    """The words in lower case, without digits or punctuation."""
    text = text.casefold().replace("’", "'")
    return (_ASCII_WORD if text.isascii() else _WORD).findall(text)


def name_words(names: Iterable[str]) -> set[str]:
    return {word for name in names for word in words(name) if len(word) > 2 and word != "the"}


def plain(text: str) -> str:
    """The text as the engine's page shows it."""
    text = html.unescape(_MARKUP.sub(" ", _PAGE_TURN.sub("\n", text)))
    return "\n".join(" ".join(line.split()) for line in text.splitlines() if line.strip())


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
        parts = (_ASCII_BREAK if self.text.isascii() else _BREAK).split(self.text)
        return [Sentence(part.strip(), found, self) for part in parts if (found := words(part))]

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
    text = " ".join(sentence.text.split())
    shown = text if len(text) <= 80 else f"{text[:45]} … {text[-30:]}"
    return f'{passage.kind} {passage.id}: "{shown}"'
