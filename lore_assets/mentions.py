"""Finding where a text mentions known names."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol, Self

from lore_assets import prose

Key = tuple[str, ...]

DETERMINERS = frozenset("a an the this that his her their its my our your s".split())  # noqa: SIM905
_JOINS = re.compile(r"\.?\s*|[-‐'’]")


class Named(Protocol):
    @property
    def names(self) -> Sequence[str]: ...


def name_key(name: str) -> Key:
    """What two spellings of one name share: `The Cheshire-Cat` is `cheshire cat`."""
    words = prose.words(name)
    return tuple(words[1:] if words[1:] and words[0] == "the" else words)


@dataclass(frozen=True, slots=True)
class Mention:
    """`owner` is the position of the names among those that the finder was given."""

    owner: int
    start: int
    end: int


class NameFinder:
    """Takes the longest name at each place, so that `Queen of Hearts` is no mention of `Hearts`.

    A capitalised name must be capitalised in the text. A lone common noun must follow a word such as `the`, so that
    `the well` is a mention and `very well` is not. With `casual`, for what a writer types, neither is asked.
    """

    def __init__(self, names: Iterable[Sequence[str]], *, casual: bool = False) -> None:
        self._casual = casual
        self._by_first_word: defaultdict[str, list[tuple[Key, str, int]]] = defaultdict(list)
        for owner, group in enumerate(names):
            for name in group:
                if key := name_key(name):
                    self._by_first_word[key[0]].append((key, prose.WORD.findall(name)[-len(key) :][0], owner))
        for choices in self._by_first_word.values():
            choices.sort(key=lambda choice: -len(choice[0]))

    @classmethod
    def of(cls, named: Iterable[Named], *, casual: bool = False) -> Self:
        return cls((thing.names for thing in named), casual=casual)

    def may_find(self, text: str) -> bool:
        """A quick test that rules out most lines when there are few names."""
        folded = text.casefold()
        return any(word in folded for word in self._by_first_word)

    def find(self, text: str) -> list[Mention]:
        tokens = list(prose.WORD.finditer(text))
        words = [token[0].casefold() for token in tokens]
        found: list[Mention] = []
        free = 0
        for index, word in enumerate(words):
            for key, spelling, owner in self._by_first_word.get(word, ()) if index >= free else ():
                span = tokens[index : index + len(key)]
                if tuple(words[index : index + len(key)]) == key and self._fits(spelling, span, words, index):
                    found.append(Mention(owner, span[0].start(), span[-1].end()))
                    free = index + len(key)
                    break
        return found

    def _fits(self, spelling: str, span: list[re.Match[str]], words: list[str], index: int) -> bool:
        if not all(_JOINS.fullmatch(a.string, a.end(), b.start()) for a, b in itertools.pairwise(span)):
            return False
        if self._casual:
            return True
        if spelling[0].isupper():
            return span[0][0][0].isupper()
        return len(span) > 1 or not (spelling.islower() and spelling.isascii()) or follows_determiner(words, index)


def follows_determiner(words: Sequence[str], index: int) -> bool:
    """Whether `the`, `her` or the like stands before the word, with at most three describing words between."""
    for word in reversed(words[max(0, index - 4) : index]):
        if word in prose.FUNCTION_WORDS:
            return word in DETERMINERS
    return False
