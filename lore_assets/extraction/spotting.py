"""Find the names in a line, and cast a vote for the kind of each.

The name model decides. It was trained on news, so a few clues from fiction are added: a title before the name, a
speech beside it, or a noun such as `Inn` in it. The votes for a name are added up over the whole story.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import regex

from lore_assets import prose
from lore_assets.extraction import lexicon, people
from lore_assets.mentions import follows_determiner, name_key
from lore_assets.name_model import NameModel, Tag
from lore_assets.store.sightings import Sighting

PIECE_CHARACTERS = 500
"""The name model reads 512 tokens, and no token is shorter than a character."""
LONGEST_NAME = 6
SURE = 0.85
NONE, WEAK, CLEAR, STRONG = range(4)

_NOT_ADJECTIVES = prose.FUNCTION_WORDS | lexicon.VAGUE
_CAPITALISED = regex.compile(r"(?<![\p{L}\p{M}])\p{Lu}[\p{L&}\p{M}]*(?:(?:-|['’](?!(?:s|t|d|m|ll|re|ve)\b))\p{L&}+)*")
_LOWER = regex.compile(r"\p{L}+(?:-\p{L}+)*")
_WITHIN_SENTENCE = regex.compile(r"[\p{L}\p{N}][*_]*[,;]? +[*_]*$")
_PARTICLE = regex.compile(r" (?:de|van|von|del|della|di|da|du|al|bin|ibn|de la|van der) ")
_SPEECH = "|".join(sorted(lexicon.SPEECH))
_SPEAKS_BEFORE = regex.compile(rf"[\"'’”] (?:{_SPEECH}) (?:the |old |poor )?$")
_SPEAKS_AFTER = regex.compile(rf" (?:{_SPEECH})\b")
_ACTS = regex.compile(rf" (?:\w+ly )?(?:\w+ed|{'|'.join(sorted(lexicon.IRREGULAR_VERBS - {'is', 'was', 'lay'}))})\b")
_PLACED = regex.compile(r"\b(?:at|in|into|to|from|near|towards?|through|across|reached|left) $", regex.IGNORECASE)
_INSIDE = regex.compile(r"\b(?:in|into|(?:lived|living|stayed|staying|arrived|was|were) at) $", regex.IGNORECASE)
_ARTICLE = regex.compile(r"\bthe [*_]?$", regex.IGNORECASE)
_SEVERAL = regex.compile(r"\b(?:the|two|three|both) $", regex.IGNORECASE)
"""Before a title and a plural, as in `the Miss Musgroves`, these words mean a family and not one person."""


@dataclass(frozen=True, slots=True)
class _Word:
    text: str
    start: int
    end: int
    label: str
    score: float
    is_common: bool

    @property
    def lower(self) -> str:
        return self.text.casefold()


def find_names(model: NameModel, texts: Sequence[str]) -> list[list[Sighting]]:
    """Return the names in each text, each with a vote for its kind. Only sentences with capitals go to the model."""
    pieces = [list(_sentences_with_capitals(text)) for text in texts]
    tags = model.tag(_uncapitalised(piece) for line in pieces for _, piece in line)
    return [
        [*_capitalised_names(model, text, line, tags), *_common_nouns(text)]
        for text, line in zip(texts, pieces, strict=True)
    ]


def _sentences_with_capitals(text: str) -> Iterator[tuple[int, str]]:
    """Yield the offset and text of each sentence, or piece of a long one, whose capitals may mark a name."""
    for start, end in prose.sentence_spans(text):
        for piece in prose.split(text[start:end], PIECE_CHARACTERS):
            if any(not _is_function_word(word.casefold()) for word in _CAPITALISED.findall(piece)):
                yield start, piece.rstrip()
            start += len(piece)


def _is_function_word(word: str) -> bool:
    """Return whether a word is one such as `the` or `of`, and cannot also be a name such as Will."""
    return word in prose.FUNCTION_WORDS and word not in ("will", "may", "don")


def _uncapitalised(piece: str) -> str:
    """Turn words in capitals into title case, since the model takes any word in capitals for a company."""
    return regex.sub(r"(?<=\p{Lu})[A-Z]", lambda letter: letter[0].lower(), piece)


def _capitalised_names(
    model: NameModel, text: str, pieces: list[tuple[int, str]], tags: Mapping[str, list[Tag]]
) -> Iterator[Sighting]:
    """Yield each capitalised name in a line once, with its strongest vote for a kind."""
    narration = prose.narration(text)
    best: dict[str, Sighting] = {}
    for offset, piece in pieces:
        for run in _capitalised_runs(model, piece, tags[_uncapitalised(piece)]):
            if words := _trimmed(piece, run):
                name = " ".join(piece[words[0].start : words[-1].end].split())
                seen = Sighting(name, *_vote(piece, words), narrated=narration[offset + words[0].start] != " ")
                best[name] = max(best.get(name, seen), seen, key=lambda sighting: sighting.weight)
    yield from best.values()


def _capitalised_runs(model: NameModel, piece: str, tags: list[Tag]) -> Iterator[list[_Word]]:
    """Yield each run of capitalised words that could be one name."""
    run: list[_Word] = []
    for match in _CAPITALISED.finditer(piece):
        label, score = next((tag[2:] for tag in tags if match.start() <= tag.start < match.end()), ("", 0.0))
        word = _Word(match[0], match.start(), match.end(), label, score, model.is_common_word(match[0]))
        if run and not _continues(piece[run[-1].end : word.start], run[-1], word):
            yield run
            run = []
        shouted = word.text.isupper() and not word.label and word.lower not in lexicon.TITLES
        if not shouted and word.lower != "i":
            run.append(word)
    if run:
        yield run


def _continues(gap: str, last: _Word, word: _Word) -> bool:
    """Return whether a capitalised word belongs to the same name as the one before it."""
    if word.lower in lexicon.HONORIFICS and last.lower not in lexicon.TITLES:
        return False
    if _is_function_word(word.lower) or (last.text.isupper() and not word.text.isupper() and len(last.text) > 3):
        return False
    if gap in (" of ", " of the "):
        return last.lower in lexicon.NOUNS or (last.label == word.label != "PER" and last.is_common)
    if gap in ("'s ", "’s "):
        return lexicon.NOUNS.get(word.lower) == "location" or word.label == "LOC" == last.label
    if gap in (". ", "."):
        return last.lower in people.ABBREVIATIONS or len(last.text) == 1
    return gap == " " or bool(_PARTICLE.fullmatch(gap))


def _trimmed(piece: str, run: list[_Word]) -> list[_Word]:
    """Remove words that are not part of the name, such as the first in `Later Mara` and `Tell Tobias`."""
    opens = not _WITHIN_SENTENCE.search(piece, endpos=run[0].start)
    # The model takes a speech of one word, such as `“Row,” said Petra`, for someone's name.
    is_speech = bool(regex.match(r"[,.!?]['’\"”]", piece, pos=run[-1].end))
    if run[1:] and _is_never_a_name(run[0]) and _ARTICLE.search(piece, endpos=run[0].start):
        return run  # The March Hare.
    while run and _starts_with_other_word(run, opens, is_speech):
        run, opens = run[1:], False
    while run and _is_never_a_name(run[-1]) and len(run) > 1 and run[-1].label != "PER":
        run = run[:-1]
    return run if len(run) <= LONGEST_NAME and not all(len(word.text) == 1 for word in run) else []


def _starts_with_other_word(run: list[_Word], opens: bool, is_speech: bool) -> bool:
    """Return whether a run of capitalised words starts with one that is not part of a name."""
    first, *rest = run
    if first.lower in lexicon.TITLES:
        return not rest and (opens or first.lower in lexicon.HONORIFICS)
    if _is_function_word(first.lower) or _is_never_a_name(first):
        return True
    if opens and not rest and is_speech and first.is_common and not people.sex_of(first.text):
        return True
    if not opens or people.sex_of(first.text) or not first.is_common:
        return opens and not first.label and (bool(rest) or first.is_common)
    return not first.label or (bool(rest) and rest[-1].label == "PER")


def _is_never_a_name(word: _Word) -> bool:
    """Return whether a word has a capital without being a name for the lore, as `Monday` and `God` have."""
    return word.lower in lexicon.NOT_NAMES or word.lower.removesuffix("s") in lexicon.NOT_NAMES


def _vote(piece: str, words: list[_Word]) -> tuple[str, int]:
    """Return the kind that this mention suggests for a name, and how strongly."""
    before, after = piece[max(0, words[0].start - 40) : words[0].start], piece[words[-1].end :]
    head = next((word for word, following in pairwise(words) if " of " in piece[word.end : following.start]), words[-1])
    label, score = next(((word.label, word.score) for word in reversed(words) if word.label), ("", 0.0))
    has_article, by_noun = bool(_ARTICLE.search(before)), lexicon.NOUNS.get(head.lower)
    if _SPEAKS_BEFORE.search(before) or (_SPEAKS_AFTER.match(after) and not _PLACED.search(before)):
        # `The Irishman said` is no name, but `the Hatter` is once he has spoken twice.
        return "character", WEAK if len(words) == 1 and label != "PER" and has_article else STRONG
    is_titled = len(words) > 1 and words[0].lower in lexicon.TITLES
    if is_titled and (words[0].lower in lexicon.HONORIFICS or by_noun != "location" or head.lower in lexicon.SURNAMES):
        is_family = head.lower.endswith("s") and words[0].lower in lexicon.HONORIFICS and _SEVERAL.search(before)
        return "character", NONE if is_family else STRONG
    if by_noun and (has_article or label != "PER"):
        return by_noun, STRONG if len(words) > 1 else WEAK
    if label == "PER" and _INSIDE.search(before) and not after.startswith(("'s", "’s")):
        return "location", WEAK
    if label == "PER":
        is_family = has_article and head.lower.endswith("s")
        is_word = len(words) == 1 and head.is_common and not people.sex_of(head.text)
        return "character", NONE if is_family else CLEAR if score >= SURE and not (has_article or is_word) else WEAK
    if label == "LOC":
        is_sure = _PLACED.search(before) or (score >= SURE and not _ACTS.match(after))
        return "location", CLEAR if is_sure and (len(words) > 1 or not has_article) else WEAK
    if label == "ORG" and _PLACED.search(before):
        return "location", WEAK
    return "character", WEAK if _ACTS.match(after) and label != "MISC" else NONE


def _common_nouns(text: str) -> Iterator[Sighting]:
    """Yield each noun from the lexicon that follows `the` or the like, alone and with its adjective."""
    tokens = list(_LOWER.finditer(text))
    words = [token[0].casefold() for token in tokens]
    found = {}
    for position, token in enumerate(tokens):
        kind = lexicon.NOUNS.get(token[0].rsplit("-")[-1])
        if kind and token[0].islower() and token[0] not in lexicon.KIN and follows_determiner(words, position):
            found[token[0]] = kind
            phrase = text[tokens[position - 1].start() : token.end()]
            if phrase == f"{words[position - 1]} {token[0]}" and words[position - 1] not in _NOT_ADJECTIVES:
                found[phrase] = kind
    return (Sighting(name, kind, WEAK) for name, kind in found.items() if name_key(name))
