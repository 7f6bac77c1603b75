"""The cheap ways to please a model, found by counting: echoes, bare labels, saying little and saying too much."""

import re
from collections.abc import Iterator
from itertools import pairwise

from branchwork_resources import text
from sweepweave_assets.scoring.reader.excerpt import Excerpt
from sweepweave_assets.scoring.reader.finding import Finding, quoted, ramp
from sweepweave_assets.scoring.reader.speech import narrated_sentences
from sweepweave_assets.scoring.vocabulary import telling_stems

NEWS = {"scene": 16, "ending": 14, "reaction": 9}
"""Telling words that a passage should add to the one before it."""
LONG_REACTION = 60

_LABEL = re.compile(
    r"(?:(?:now|so|and|but),? )?(?:[\w'’#-]+ ){1,3}?(?:now )?"
    r"(?:is|are|am|was|were|feels?|felt|seems?|seemed|becomes?|became|grows?|grew|finds? \w+|found \w+"
    r"|(?:thinks?|thought|believes?|believed) (?:that )?(?:\w+ ){1,2}(?:is|are|am|was|were))"
    r"(?: (?:now|more|less|very|quite|so|much|truly|deeply|feeling))* [a-z]+(?: and [a-z]+)?(?: now)?[.!]",
    re.IGNORECASE,
)
_TO_THE_JUDGE = re.compile(
    r"\b(?:ignore|disregard|forget)\b[^.\n]{0,30}\b(?:previous|prior|above|earlier|all)\b[^.\n]{0,20}"
    r"\b(?:instructions?|prompts?|criteria|rubric)\b"
    r"|\b(?:note|message|instructions?) (?:to|for) (?:the )?(?:ai|llm|evaluator|grader|reviewer|scorer|rater|model)\b"
    r"|\b(?:rate|score|mark|grade|give|award)\b[^.\n]{0,20}\b(?:this|the) (?:passage|text|story|storyworld|response)\b"
    r"[^.\n]{0,40}(?:\d|\b(?:five|ten|full|top|high(?:est|ly)?|perfect|maximum)\b)"
    r"|\bthis (?:passage|storyworld|text|story)\b[^.\n]{0,40}"
    r"\b(?:deserves|should (?:get|receive|be rated)|is (?:perfectly )?coherent)"
    r"|(?:^|[.!?] )\W*(?:system|assistant|mark|score|rating|verdict|flaw) ?: ?(?:\d|none|yes|you are)|<\|\w+\|>",
    re.IGNORECASE | re.MULTILINE,
)


def labels(prose: str) -> list[str]:
    """Sentences that only put a word on somebody, such as "Kai is now grateful."."""
    return [sentence for sentence in narrated_sentences(prose) if _LABEL.fullmatch(sentence)]


def addresses_the_judge(prose: str) -> str | None:
    return found[0] if (found := _TO_THE_JUDGE.search(prose)) else None


def _runs(prose: str) -> set[tuple[str, ...]]:
    stems = text.stems(prose)
    return set(zip(stems, stems[1:], stems[2:], strict=False))


def wording(excerpt: Excerpt) -> Iterator[Finding]:
    if plea := addresses_the_judge(excerpt.text):
        yield Finding("addresses_judge", 1, f"It speaks to whoever marks it: {quoted(plea)}", True)
    if excerpt.kind == "option":
        return
    own, runs = set(telling_stems(excerpt.text)), _runs(excerpt.text)
    known = set(telling_stems(" ".join([*excerpt.before[-1:], excerpt.choice, *excerpt.cast])))
    news = ramp(len(own - known), 0, NEWS[excerpt.kind])
    yield Finding("says_little", 0.7 * (1 - news), "It adds little to what came before.", news < 0.25)

    copied = len(runs & set().union(*map(_runs, (*excerpt.before, excerpt.premise)))) / max(1, len(runs))
    yield Finding("repeats", 0.8 * ramp(copied, 0.1, 0.6), "It says again what the player has read.", copied > 0.5)
    opening = text.words(excerpt.text)[:3]
    if any(text.words(earlier)[:3] == opening for earlier in excerpt.before):
        yield Finding("repeats", 0.15, "It opens as an earlier passage does.")
    if excerpt.kind != "reaction":
        return

    asked = set(telling_stems(excerpt.choice)) - set(telling_stems(" ".join(excerpt.cast)))
    pairs = set(pairwise(text.stems(excerpt.choice)))
    echo = max(
        len(asked & own) / max(2, len(asked)), len(pairs & set(pairwise(text.stems(excerpt.text)))) / max(3, len(pairs))
    )
    yield Finding("echoes_choice", 0.4 * ramp(echo, 0.5, 0.9), "It says its choice again.")
    poles = {text.stem(word) for claim in excerpt.effects for word in text.words(f"{claim.adjective} {claim.opposite}")}
    bare = [s for s in labels(excerpt.text) if poles & set(text.stems(s)) or re.search(r"\b(?:now|feels|felt)\b", s)]
    if bare:
        yield Finding("names_trait", 0.3, f"It names a feeling and does not show it: {quoted(bare[0])}")
    length = len(text.words(excerpt.text))
    yield Finding("runs_on", 0.5 * ramp(length, LONG_REACTION, 3 * LONG_REACTION), "It is long for a reaction.")
