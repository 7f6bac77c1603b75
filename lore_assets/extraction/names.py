"""Spotting possible names in a story, with no model: capitalised phrases, and common nouns such as `the garden`."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from lore_assets.extraction import lexicon
from lore_assets.mentions import NameFinder, follows_determiner
from lore_assets.prose import FUNCTION_WORDS

LONGEST_NAME = 5

_TOKEN = re.compile(r"([^\W\d_]+(?:(?:-|['’](?=[A-Z]|[a-z]{3}))[^\W\d_]+)*)(['’][a-z]{1,2})?")
_WITHIN_SENTENCE = re.compile(r"[*_]*[,;]? +[*_]*")
_PARTICLES = (["of", "the"], ["of"], ["de"], ["van"], ["von"], ["del"], ["da"], ["al"])


@dataclass(frozen=True, slots=True)
class _Token:
    word: str
    ending: str
    gap: str
    start: int
    end: int

    @property
    def capitalised(self) -> bool:
        return self.word[0].isupper() and not self.word.isupper()


class Vocabulary:
    """How a story spells its words. A capital at the start of a sentence says nothing, and one inside it says much."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._lower: Counter[str] = Counter()
        self._capitals: Counter[str] = Counter()
        self._inner: Counter[str] = Counter()
        self._opening: Counter[tuple[str, str, str]] = Counter()
        self._common: Counter[str] = Counter()
        for text in texts:
            tokens = _tokens(text)
            self._lower.update(token.word for token in tokens if token.word.islower())
            self._common.update(set(_common_nouns(tokens)))
            self._count_capitalised(text, tokens)

    def proper_names(self) -> list[str]:
        names = Counter(self._inner)
        actors: Counter[str] = Counter()
        for (whole, rest, following), count in self._opening.items():
            first = whole.split()[0].rstrip(".")
            if whole in self._inner or (rest and (_is_title(first) or self._could_be_name(first))):
                names[whole] += count
            elif rest:
                names[rest] += count
            elif self._could_be_name(first) and _is_verb(following):
                # Never seen inside a sentence, it has to speak, or to act more than once.
                actors[whole] += 2 * count if following in lexicon.SPEECH else count
        names.update({name: count for name, count in actors.items() if count >= 2})
        return [name for name, count in names.most_common() if self._is_proper(name, count)]

    def common_nouns(self) -> list[str]:
        return [noun for noun, lines in self._common.most_common() if lines >= 2]

    def as_written(self, proposal: str, text: str) -> str | None:
        """A name that the model proposed, in the story's own spelling, if the text has it and it could be a name."""
        words = proposal.strip(" .\"'“”*").split()
        while words and words[0].lower() in FUNCTION_WORDS:
            words.pop(0)
        mentions = NameFinder([[" ".join(words)]], casual=True).find(text)
        if not mentions or len(words) > LONGEST_NAME or words[-1].lower() in FUNCTION_WORDS | lexicon.NOT_NAMES:
            return None
        name = " ".join(max(text[mention.start : mention.end] for mention in mentions).split())
        if name[0].isupper():
            first, *others = name.split()
            opens_only = not self._capitals[first] and not self._could_be_name(first)
            return None if opens_only or (others and others[-1].islower()) else name
        is_phrase = len(words) > 1 and not FUNCTION_WORDS & {word.lower() for word in words}
        return name if is_phrase or name in lexicon.NOUNS or not name.islower() else None

    def _count_capitalised(self, text: str, tokens: list[_Token]) -> None:
        for first, last in _runs(tokens):
            name = text[tokens[first].start : tokens[last].end]
            opens = first == 0 or not _WITHIN_SENTENCE.fullmatch(tokens[first].gap)
            self._capitals.update(token.word for token in tokens[first + opens : last + 1])
            if not opens:
                self._inner[name] += 1
                continue
            second = next((token for token in tokens[first + 1 : last + 1] if token.capitalised), None)
            following = next((token.word for token in tokens[last + 1 : last + 2] if token.gap == " "), "")
            self._opening[name, text[second.start : tokens[last].end] if second else "", following] += 1

    def _could_be_name(self, word: str) -> bool:
        lower = word.lower()
        if lower in FUNCTION_WORDS or lower in lexicon.VAGUE:
            return False
        if self._capitals[word]:
            return self._capitals[word] > self._lower[lower]
        return not self._lower[lower] and not lower.endswith(("ly", "ing", "ed"))

    def _is_proper(self, name: str, count: int) -> bool:
        lower = name.lower()
        if lower in FUNCTION_WORDS - {"will", "may", "don"}:
            return False
        return lower not in lexicon.NOT_NAMES and len(name.split()) <= LONGEST_NAME and 3 * count >= self._lower[lower]


def _tokens(text: str) -> list[_Token]:
    tokens, end = [], 0
    for match in _TOKEN.finditer(text):
        tokens.append(_Token(match[1], match[2] or "", text[end : match.start()], *match.span(1)))
        end = match.end()
    return tokens


def _runs(tokens: list[_Token]) -> Iterator[tuple[int, int]]:
    """The first and last position of each capitalised phrase."""
    position = 0
    while position < len(tokens):
        if tokens[position].capitalised and tokens[position].ending[1:] in ("", "s"):
            first = position
            while following := _continuation(tokens, position):
                position = following
            yield first, position
        position += 1


def _continuation(tokens: list[_Token], position: int) -> int | None:
    """Where the name that has reached `position` goes on, if it does."""
    last, ahead = tokens[position], tokens[position + 1 : position + 4]
    if not ahead or (ahead[0].gap != " " and not (ahead[0].gap == ". " and last.word.lower() in lexicon.HONORIFICS)):
        return None
    if ahead[0].word in ("Mr", "Mrs", "Ms", "Miss", "Dr"):
        return None  # On Wednesday Miss Lucas called.
    if last.ending:
        is_place = ahead[0].capitalised and lexicon.NOUNS.get(ahead[0].word.lower()) == "location"
        return position + 1 if is_place else None
    for particles in ([], *_PARTICLES):
        span = ahead[: len(particles) + 1]
        joined = all(token.gap == " " for token in span[1:])
        if [token.word for token in span[:-1]] == particles and span[-1].capitalised and joined:
            return position + len(span)
    return None


def _common_nouns(tokens: list[_Token]) -> Iterator[str]:
    """Each telling noun that follows `the` or the like, alone and with the word that describes it."""
    words = [token.word.lower() for token in tokens]
    for position, token in enumerate(tokens):
        if not token.word.islower() or token.word in lexicon.KIN or token.word.rsplit("-")[-1] not in lexicon.NOUNS:
            continue
        if token.gap == " " and follows_determiner(words, position):
            yield token.word
            before = tokens[position - 1]
            if before.word.islower() and not before.ending and before.word not in FUNCTION_WORDS | lexicon.VAGUE:
                yield f"{before.word} {token.word}"


def _is_title(word: str) -> bool:
    return word.lower() in lexicon.HONORIFICS or word.lower() in lexicon.RANKS


def _is_verb(word: str) -> bool:
    return word.endswith("ed") or word in lexicon.IRREGULAR_VERBS or word in lexicon.SPEECH
