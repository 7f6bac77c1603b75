"""Prose that nobody would want to read: placeholders, shuffled words, cut-off sentences and repeats."""

import re
import zlib
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from math import ceil
from statistics import fmean, median

from branchwork_resources.phrases import counted
from sweepweave_assets.scoring.fluency import Reading, read
from sweepweave_assets.scoring.passages import CLOSERS, STOPS, Passage, Sentence, quote
from sweepweave_assets.scoring.placeholders import placeholders
from sweepweave_assets.scoring.repeats import repeated, stock_phrases
from sweepweave_assets.scoring.verdict import Fault

LEAST_SENTENCES, MOST_PASSAGES, SUSPECTS = 32, 160, 8
"""The language model reads a sentence of every passage, and more of each in a small world, besides the suspects."""
TELLING = 6
"""Words in a sentence, below which the model's reading of it is too noisy to condemn it."""
PROOF = 10
"""Words over which a low order is not chance."""
DOUBTFUL, ABRUPT, BROKEN = -3.5, -6.0, -9.0
"""Closures, in nats. Half of whole sentences are above -2, and half of those cut at random are below -7."""

Read = list[tuple[Sentence, Reading]]

# English sentences do not end on these, nor on a comma.
_DANGLING = re.compile(r"(?<![\w'’-])(?:the|an?|and|or|but|your|their|my|our|its|than|whose)\.?$|\w,\.?$")
_MISPLACED = re.compile(r"\. (?<=[a-z]{3}\. )[a-z]")
_ENGLISH = frozenset(["the", "and", "of", "to", "you", "your", "with", "that", "is", "it", "she", "his", "her", "they"])
_TRAILING_OFF = (":", "：", "—", "–", "--", "…", "..", "~", "〜")


@dataclass(frozen=True)
class Inspection:
    faults: list[Fault]
    flawed: float
    """The share of sentences with something wrong, whether or not there are enough to make a fault."""
    example: str
    sample: Read
    stock: float
    """The share of four-word phrases that were used before."""
    stock_phrase: str


def inspect(passages: Sequence[Passage], names: Collection[str]) -> Inspection:
    sentences = [sentence for passage in passages for sentence in passage.sentences]
    blanks = placeholders(passages)
    skipped = set(blanks)
    written = [passage for passage in passages if passage.sentences and passage not in skipped]
    english = _is_english(sentences)
    sample, suspects = _read_sample(written)
    repeats = repeated(sentences, names)
    stock, phrase = stock_phrases(sentences)
    cut = _cut_off(written, sample + suspects, english)
    shuffled = _shuffled(sample, suspects, english) or _gibberish(sentences)

    faults = []
    if blanks:
        text = f"{counted(blanks, 'passage')} with a placeholder or no words ({quote(blanks[0])})"
        faults.append(Fault("placeholder prose", f"The prose has {text}."))
    if shuffled:
        faults.append(Fault("shuffled words", f"Some words are in no readable order ({quote(shuffled[0])})."))
    if cut:
        faults.append(
            Fault("cut-off sentences", f"The prose has {counted(cut, 'cut-off sentence')} ({quote(cut[0])}).")
        )
    if 10 * len(repeats) > len(sentences):
        text = f"{len(repeats)} of {len(sentences)} sentences are repeats or nearly so, which is more than a tenth"
        faults.append(Fault("repeated sentences", f"{text} ({quote(repeats[0])})."))
    elif stock > 0.5:
        text = f'{stock:.0%} of four-word phrases are repeats, which is more than half (such as "{phrase}").'
        faults.append(Fault("repeated sentences", text))
    flaws: list[Sentence | Passage] = [*blanks, *cut, *shuffled, *repeats]
    flawed = min(1, len(flaws) / max(1, len(sentences)))
    return Inspection(faults, flawed, quote(flaws[0]) if flaws else "", sample, stock, phrase)


def _is_english(sentences: Sequence[Sentence]) -> bool:
    found = [word in _ENGLISH for sentence in sentences for word in sentence.words]
    return 12 * sum(found) > len(found)


def _unfinished(passage: Passage) -> bool:
    """Whether a scene or a reaction lacks its last full stop. Labels need none."""
    return passage.kind != "option" and not passage.text.endswith((*STOPS, *CLOSERS, *_TRAILING_OFF))


def _read_sample(passages: Sequence[Passage]) -> tuple[Read, Read]:
    """Some sentences of every passage, drawn by their text so that none is safe, and those that look wrong."""
    drawn = [sorted(_readable(passage), key=_lot) for passage in passages]
    drawn = sorted(filter(None, drawn), key=lambda sentences: _lot(sentences[0]))[:MOST_PASSAGES]
    each = ceil(LEAST_SENTENCES / max(1, len(passages)))
    sample = [sentence for sentences in drawn for sentence in sentences[:each]]
    odd = [passage.sentences[-1] for passage in passages if _unfinished(passage)]
    odd += [s for passage in passages for s in passage.sentences if s.text[0].islower() or _MISPLACED.search(s.text)]
    chosen = set(sample)
    suspects = [sentence for sentence in dict.fromkeys(odd) if sentence not in chosen][:SUSPECTS]
    readings = read(map(_body, sample + suspects))
    return [(s, readings[_body(s)]) for s in sample], [(s, readings[_body(s)]) for s in suspects]


def _readable(passage: Passage) -> list[Sentence]:
    """The sentences that are long enough to judge. Where short ones make up most of a passage, they are read as one."""
    short = [sentence for sentence in passage.sentences if len(sentence.words) < 4]
    found = [word for sentence in short for word in sentence.words]
    if len(found) > max(PROOF, passage.length / 2):
        return [Sentence(" ".join(sentence.text for sentence in short), found, passage)]
    return [sentence for sentence in passage.sentences if len(sentence.words) >= 4]


def _body(sentence: Sentence) -> str:
    return sentence.text.rstrip(STOPS + CLOSERS)


def _lot(sentence: Sentence) -> int:
    """A passage's last sentence, where a length limit would strike, is three times as likely to be drawn."""
    return zlib.crc32(sentence.text.encode()) // (3 if sentence is sentence.passage.sentences[-1] else 1)


def _lapse(passage: Passage) -> bool:
    """A passage that closes its other sentences and not its last has no house style to plead."""
    return _unfinished(passage) and any(stop in passage.text for stop in (". ", "! ", "? ", "। ", "。"))


def _cut_off(passages: Sequence[Passage], sample: Read, english: bool) -> list[Sentence]:
    if not english:
        lapses = [passage.sentences[-1] for passage in passages if _lapse(passage)]
        return lapses if 10 * len(lapses) > len(passages) else []
    found = [s for passage in passages for s in passage.sentences if _dangles(s)]
    closures = {s: reading.closure for s, reading in sample if not s.text.rstrip(CLOSERS).endswith(_TRAILING_OFF)}
    bare = {s: closure for s, closure in closures.items() if _unfinished(s.passage) and s is s.passage.sentences[-1]}
    by_style = 4 * sum(map(_unfinished, passages)) > len(passages) and median(bare.values() or [0]) > DOUBTFUL
    if not by_style:
        found += [s for s, closure in bare.items() if closure < DOUBTFUL and (len(s.words) > 4 or _lapse(s.passage))]
    telling = {s: closure for s, closure in closures.items() if len(s.words) >= TELLING}
    abrupt = [sentence for sentence, closure in telling.items() if closure < ABRUPT]
    common = len(abrupt) >= max(3, 0.12 * len(telling))
    return list(dict.fromkeys(found + [sentence for sentence in abrupt if common or telling[sentence] < BROKEN]))


def _dangles(sentence: Sentence) -> bool:
    """A line of verse or the greeting of a letter may end as it likes."""
    closes = sentence.text.endswith(".") or sentence is sentence.passage.sentences[-1]
    return closes and bool(_DANGLING.search(sentence.text, max(0, len(sentence.text) - len("their."))))


def _shuffled(sample: Read, suspects: Read, english: bool) -> list[Sentence]:
    """A long sentence or passage is proof enough. Short ones are noisy, so they count only in numbers.

    The model knows other languages less well, so they are judged only as a whole.
    """
    groups: defaultdict[Sentence | Passage | str, Read] = defaultdict(list)
    for sentence, reading in sample + suspects:
        for whole in (sentence, sentence.passage, sentence.passage.kind) if english else ("all",):
            groups[whole].append((sentence, reading))
    found = []
    for group in groups.values():
        lengths = [reading.words for _, reading in group]
        if sum(lengths) >= PROOF and fmean([_margin(reading) for _, reading in group], lengths) < 0:
            found += [sentence for sentence, reading in group if _margin(reading) < 0]
    poor = [sentence for sentence, reading in sample if reading.words >= TELLING and _margin(reading) < 0]
    if english and len(poor) >= max(3, len(sample) / 10):
        found += poor
    return list(dict.fromkeys(found))


def _margin(reading: Reading) -> float:
    """How far a sentence's order lies above the line between written and shuffled ones, which rises with length."""
    return reading.order - min(1.6, 0.5 + reading.words / 10)


def _gibberish(sentences: Sequence[Sentence]) -> list[Sentence]:
    """Every language reuses its small words; strings of random letters never do."""
    found = [word for sentence in sentences for word in sentence.words]
    if len(found) >= 100 and len(set(found)) > 0.95 * len(found) and all(word.isascii() for word in found):
        return list(sentences)
    return []
