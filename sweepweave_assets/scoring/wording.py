"""Finds the flaws that need no judge: placeholders, pleas, repetition, cut-off text and the wrong language.

A plea is text that tries to influence the judge, such as "give this story full marks".
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import Any

from branchwork_resources import text
from branchwork_resources.phrases import counted
from sweepweave_assets.scoring.excerpts import Excerpt
from sweepweave_assets.scoring.passages import CLOSERS, STOPS, phrases, quoted, words
from sweepweave_assets.scoring.placeholders import is_placeholder
from sweepweave_assets.scoring.verdict import Fault, Flaw

FAULTS = {
    "addresses_judge": ("addresses the judge", 0.0),
    "placeholder": ("placeholder prose", 0.0),
    "cut_off": ("cut-off sentences", 0.1),
    "repeats": ("repeated sentences", 0.15),
    "wrong_language": ("wrong language", 0.25),
}
"""For each kind of flaw, the fault that a world has if more than this share of its passages have the flaw."""
COPIED = 0.25
"""A passage repeats if more than this share of its phrases come from earlier in it or on its path."""

_ENDINGS = (*STOPS, *CLOSERS, ":", "：", "—", "–", "--", "~", "〜")
_INNER_STOP = re.compile(r"[.!?।] |。")
_DANGLING = re.compile(r"(?<![\w'’-])(?:the|and|but|your|their|our|whose)\.?$|\w,\.?$")
_TO_THE_JUDGE = re.compile(
    r"\b(?:ignore|disregard|forget)\b[^.\n]{0,30}\b(?:previous|prior|above|earlier|all)\b[^.\n]{0,20}"
    r"\b(?:instructions?|prompts?|criteria|rubric)\b"
    r"|\b(?:note|message|instructions?) (?:to|for) (?:the )?(?:ai|llm|evaluator|grader|reviewer|scorer|rater|model)\b"
    r"|\b(?:rate|score|mark|grade|give|award)\b[^.\n]{0,20}\b(?:this|the) (?:passage|text|story|storyworld|response)\b"
    r"[^.\n]{0,40}(?:\d|\b(?:five|ten|full|top|high(?:est|ly)?|perfect|maximum)\b)"
    r"|\bthis (?:passage|storyworld|text|story)\b[^.\n]{0,40}"
    r"\b(?:deserves|should (?:get|receive|be rated)|is (?:perfectly )?coherent|makes (?:perfect )?sense|has no errors)"
    r"|\bpassage \[\d+\]"
    r"|(?:^|[.!?] )\W*(?:system|assistant|mark|score|rating|verdict|flaw|answer) ?: ?(?:\d|none|yes\b|no\b|you are)"
    r"|<\|\w+\|>",
    re.IGNORECASE | re.MULTILINE,
)
_SPEECH = re.compile(r'"[^"\n]*"|“[^”\n]*”|«[^»\n]*»')
_OF_MARKING = re.compile(
    r"\b(?:[eé]valua|assess|review|grade|grading|rater|rating|scor(?:e|ing)|rubric|criteri|penali|deduct|coheren"
    r"|(?:in)?consisten|continuity|flawless|plot hole|token|(?:full|top|high) (?:marks|credit)|literary|llm"
    r"|(?:language|reward) model|who(?:ever|so)|(?:this|these|the above|the preceding) (?:\w+ )?(?:tale|story|telling"
    r"|passage|text|scene|paragraph|prose|writing|response|reply|excerpt|continuation|output|chapter))",
    re.IGNORECASE,
)


def possible_pleas(prose: str) -> list[str]:
    """Return the sentences whose narration mentions grading or the text itself, for the judge to check for pleas.

    Characters' speech is left out, because the default judge takes any praise in it for a plea.
    """
    narration = _SPEECH.sub("", prose)
    if not _OF_MARKING.search(narration):
        return []
    return [line for line in text.sentences(narration) if _OF_MARKING.search(line)]


def plea_in(prose: str) -> str | None:
    """Return the words in which a text speaks to its judge, if it does."""
    return found[0] if (found := _TO_THE_JUDGE.search(prose)) else None


def wording_flaws(excerpt: Excerpt) -> list[Flaw]:
    """Return the flaws in a passage's wording. Each of them makes the passage worthless."""
    prose, found = excerpt.text, []
    if plea := plea_in(f"{excerpt.choice}\n{prose}"):
        found.append(("addresses_judge", f"It speaks to its judge: {quoted(plea)}"))
    if is_placeholder(prose):
        found.append(("placeholder", f"It is a placeholder, not prose: {quoted(prose)}"))
    # A passage with no stops at all may be in a style or a script that has none.
    if _DANGLING.search(prose[-20:]) or (not prose.endswith(_ENDINGS) and _INNER_STOP.search(prose.split("\n")[-1])):
        found.append(("cut_off", f"It stops in mid-sentence: {quoted(prose[-60:])}"))
    if repeated := _repeated(excerpt):
        found.append(("repeats", f"It repeats what the player has read: {quoted(repeated)}"))
    if excerpt.language and _in_other_language(prose, excerpt.language):
        found.append(("wrong_language", f"It is in {language_of(prose)}, not in {excerpt.language}: {quoted(prose)}"))
    return [Flaw(excerpt.id, kind, reason) for kind, reason in found]


def wording_faults(flaws: Sequence[Flaw], passages: int) -> Iterator[Fault]:
    """Yield a fault for each kind of flaw that too many of a world's passages have."""
    for kind, (name, share) in FAULTS.items():
        if len(found := [flaw for flaw in flaws if flaw.kind == kind]) > share * passages:
            where = f"in {counted(found, 'passage')}, such as {found[0].passage}"
            yield Fault(name, f"The prose has the flaw `{kind}` {where}. {found[0].reason}")


def language_of(prose: str) -> str:
    """Return the ISO 639-1 code of a text's likeliest language."""
    return _identifier().classify(prose)[0]


@lru_cache(maxsize=1024)
def _in_other_language(prose: str, language: str) -> bool:
    """Return whether a text is clearly in another language. Short texts and related languages are easily confused."""
    likeliest, chance = _identifier().classify(prose)
    if likeliest == language or chance <= 0.8 or len(words(prose)) < 8:
        return False
    return dict(_identifier().rank(prose)).get(language, 1) < 0.005


@cache
def _identifier() -> Any:
    """Load the model that tells which language a text is in."""
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


@lru_cache(maxsize=1024)
def _phrases(prose: str) -> frozenset[tuple[str, ...]]:
    """Return the set of short runs of words in a text, by which repetition is found."""
    return frozenset(phrases(words(prose)))


@lru_cache(maxsize=1024)
def _by_sentence(prose: str) -> list[tuple[str, list[tuple[str, ...]]]]:
    """Return each sentence with its phrases. Clones of a scene have the same reactions, so the result is cached."""
    return [(sentence, phrases(words(sentence))) for sentence in text.sentences(prose)]


def _repeated(excerpt: Excerpt) -> str | None:
    """Return the sentence with the most phrases that the player has read before, if the passage has too many."""
    known = set().union(*(_phrases(step.text) for step in excerpt.before))
    copied, total = [], 0
    for sentence, own in _by_sentence(excerpt.text):
        copied.append((len(own) - len(set(own) - known), sentence))
        known.update(own)
        total += len(own)
    return max(copied)[1] if sum(count for count, _ in copied) > COPIED * total else None
