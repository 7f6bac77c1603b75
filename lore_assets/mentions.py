"""Find where a text mentions known names, in any script."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol, Self

import regex

from branchwork_resources.text import word_set
from lore_assets import prose

Key = tuple[str, ...]

DETERMINERS = word_set("a an the this that his her their its my our your s")
_WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*")
_CASED_WORD = regex.compile(r"[\p{Lu}\p{Ll}\p{Lt}\p{N}][\p{Lu}\p{Ll}\p{Lt}\p{Lm}\p{N}\p{M}]*")
"""It stops at a script without capitals, which may follow a Latin name with no space between."""
_JOINS = regex.compile(r"\.?\s*|[-‐'’]")
_UNCASED = regex.compile(r"\p{Lo}")
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]")
_SEMITIC = regex.compile(r"[\p{Arabic}\p{Hebrew}]")
_DECLINED = regex.compile(r"(\p{Cyrillic}{2,}?)(?:ий|ая|[аяйьо])?|(\p{Greek}{2,}?)(?:[οόηήαά]σ?)")
_ENDINGS = "а я у ю е є и і ы ї ой ей ою ею ом ем ём ым им ого ому ую ия ию ии ием ові ο ό ου ού η ή ησ α ά ασ ε"
_SUBJECTS = word_set("i you he she it we they the this that there")


class Named(Protocol):
    @property
    def names(self) -> Sequence[str]: ...


@lru_cache(50_000)
def name_key(name: str) -> Key:
    """Return a name's words in a form that its spellings share: `The Cheshire-Cat` gives `cheshire`, `cat`."""
    words = _WORD.findall(name.casefold())
    return tuple(words[1:] if words[1:] and words[0] == "the" else words)


def name_keys(names: Iterable[str]) -> set[Key]:
    """Return the `name_key` of each name."""
    return set(map(name_key, names))


def is_unspaced(name: str) -> bool:
    """Return whether the name is in a script that joins it to the words or particles beside it."""
    return bool(_UNCASED.search(name))


def root(name: str) -> str:
    """Return the letters that every mention of the name contains, whatever its case and ending."""
    word = max(name_key(name), key=len, default="")
    declined = _DECLINED.fullmatch(word)
    return declined[1] or declined[2] if declined else word


@dataclass(frozen=True, slots=True)
class Mention:
    """Where a text has a name. `owner` is the index of the name's group among those that the finder was given."""

    owner: int
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class _SoughtName:
    forms: tuple[set[str], ...]
    first_word: str
    has_stop: bool
    owner: int


class NameFinder:
    """Finds groups of names in text. The longest name wins, so `Queen of Hearts` is no mention of `Hearts`.

    A capitalised name must be capitalised in the text. A lone common noun must follow a word such as `the`, so that
    `the well` is a mention and `very well` is not. With `casual`, for what a writer types, neither is asked.
    """

    def __init__(self, names: Iterable[Sequence[str]], *, casual: bool = False) -> None:
        self._casual = casual
        self._by_first_word: defaultdict[str, list[_SoughtName]] = defaultdict(list)
        self._unspaced: dict[str, int] = {}
        for owner, group in enumerate(names):
            for name in group:
                if is_unspaced(name):
                    self._unspaced.setdefault(name, owner)
                elif key := name_key(name):
                    first_word = _WORD.findall(name)[-len(key) :][0]
                    sought = _SoughtName(tuple(map(_forms, key)), first_word, "." in name, owner)
                    for form in sought.forms[0]:
                        self._by_first_word[form].append(sought)
        for form, choices in self._by_first_word.items():
            choices.sort(key=lambda choice: (-len(choice.forms), choice.first_word.casefold() != form))
        longest_first = sorted(self._unspaced, key=len, reverse=True)
        self._pattern = regex.compile("|".join(map(_unspaced_pattern, longest_first)) or "(*FAIL)")

    @classmethod
    def of(cls, named: Iterable[Named], *, casual: bool = False) -> Self:
        """Return a finder with one group of names for each entry."""
        return cls((thing.names for thing in named), casual=casual)

    def find(self, text: str) -> list[Mention]:
        """Return the mentions in a text, in order."""
        matches = self._pattern.finditer(text) if self._unspaced else ()
        unspaced = [Mention(self._unspaced[match[0]], *match.span()) for match in matches]
        return sorted([*self._find_spaced_names(text), *unspaced], key=lambda mention: mention.start)

    def _find_spaced_names(self, text: str) -> Iterator[Mention]:
        """Yield the mentions of names in scripts that put spaces between words, preferring the longest name."""
        tokens = list(_CASED_WORD.finditer(text))
        words = [token[0].casefold() for token in tokens]
        free = 0
        for index, word in enumerate(words):
            for sought in self._by_first_word.get(word, ()) if index >= free else ():
                span = tokens[index : index + len(sought.forms)]
                spelt = len(span) == len(sought.forms) and all(
                    words[at] in forms for at, forms in enumerate(sought.forms, index)
                )
                if spelt and self._is_mention(sought, span, words, index):
                    yield Mention(sought.owner, span[0].start(), span[-1].end())
                    free = index + len(span)
                    break

    def _is_mention(self, sought: _SoughtName, span: list[regex.Match[str]], words: list[str], index: int) -> bool:
        """Return whether words that spell a name are used as that name, going by their capitals and neighbours."""
        for word, following in itertools.pairwise(span):
            gap = word.string[word.end() : following.start()]
            ends_sentence = gap.startswith(".") and not sought.has_stop and not _is_abbreviation(word[0])
            if ends_sentence or not _JOINS.fullmatch(gap):
                return False
        if self._casual:
            return True
        spelling = sought.first_word
        if spelling[0].isupper():
            return span[0][0][0].isupper() and (len(span) > 1 or not _opens_question(span[0], words, index))
        return len(span) > 1 or not (spelling.islower() and spelling.isascii()) or follows_determiner(words, index)


def follows_determiner(words: Sequence[str], index: int) -> bool:
    """Return whether `the`, `her` or the like stands before a word, with at most three adjectives between."""
    for word in reversed(words[max(0, index - 4) : index]):
        if word in prose.FUNCTION_WORDS:
            return word in DETERMINERS
    return False


def _is_abbreviation(word: str) -> bool:
    """Return whether a sentence goes on past a full stop after this word, as it does after `Mr` or an initial."""
    return len(prose.sentence_spans(f"{word.title()}. Smith")) == 1


def _opens_question(token: regex.Match[str], words: list[str], index: int) -> bool:
    """Return whether a word only looks like a name, as the first words of `Will you come?` and `Don't` do."""
    following = words[index + 1] if index + 1 < len(words) else ""
    asks = following in _SUBJECTS and token.string[token.end()] == " " and words[index] in ("will", "may")
    return asks or following == "t"


def _forms(word: str) -> set[str]:
    """Return a word with each case ending that it can take, if it is Russian, Ukrainian or Greek."""
    if not _DECLINED.fullmatch(word):
        return {word}
    return {word, *(root(word) + ending for ending in _ENDINGS.split())}


def _unspaced_pattern(name: str) -> str:
    """Return a regular expression for a name in a script where spaces do not mark off names, such as Japanese."""
    spelt = regex.escape(name)
    if regex.fullmatch(r"[\p{Katakana}ー]+", name):
        return rf"(?<![\p{{Katakana}}ー]){spelt}(?![\p{{Katakana}}ー])"
    if _UNSPACED.search(name):
        return spelt
    if _SEMITIC.search(name):
        # `And`, `to`, `in` and their like are written as the word's first letters.
        return rf"(?<=(?<![\p{{L}}\p{{M}}])[وفبلكובלמשהכ]{{0,2}}){spelt}(?!\p{{L}})"
    # Korean and the languages of India add particles to the end of the word.
    return rf"(?<![\p{{L}}\p{{M}}]){spelt}"
