"""Sentences and phrases that a world uses more than once."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import pairwise

from sweepweave_assets.scoring.passages import Sentence

PHRASE = 4
_CANDIDATES = 64


def repeated(sentences: Sequence[Sentence], names: Collection[str]) -> list[Sentence]:
    """The sentences that go round in circles, or share four fifths of their words with an earlier one.

    All the cast's names count as one word, and digits are not words, so filling in a template is repetition.
    """
    bags = [frozenset("" if word in names else word for word in sentence.words) for sentence in sentences]
    uses = Counter(word for bag in bags for word in bag)
    earlier: dict[str, list[frozenset[str]]] = defaultdict(list)
    found = []
    for sentence, bag in zip(sentences, bags, strict=True):
        # Two bags this alike must meet within the rarest third of each, so only those words are looked up.
        rarest = sorted(bag, key=lambda word: (uses[word], word))[: len(bag) // 3 + 1]
        others = (other for word in rarest for other in earlier[word][-_CANDIDATES:])
        if _circles(sentence.words) or any(10 * len(bag & other) >= 4 * (len(bag) + len(other)) for other in others):
            found.append(sentence)
        else:
            for word in rarest:
                earlier[word].append(bag)
    return found


def _circles(words: list[str]) -> bool:
    return len(words) >= 6 and len(set(pairwise(words))) <= 0.6 * (len(words) - 1)


def stock_phrases(sentences: Sequence[Sentence]) -> tuple[float, str]:
    """The share of four-word runs that were used before, and the commonest of them."""
    runs = Counter(
        run for sentence in sentences for run in zip(*(sentence.words[i:] for i in range(PHRASE)), strict=False)
    )
    if not runs:
        return 0.0, ""
    return 1 - len(runs) / runs.total(), " ".join(runs.most_common(1)[0][0])
