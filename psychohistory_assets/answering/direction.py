"""Detect when a resolved question asked the opposite of a new one, such as "raise its rate" and "leave it unchanged".

Both are rewritten as statements about their shared subject, without names, figures or dates, and a small entailment
model compares them. This takes milliseconds, where the judge would take seconds for each pair. Whatever their
subjects, the words in `_OPPOSITES` also exclude each other. Only English is read.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import islice, takewhile

from branchwork_resources.models.entailment import SURE, infer
from psychohistory_assets.cases.periods import without_dates
from psychohistory_assets.words import content_words

MOST_COMPARED = 5
"""Only this many different wordings, the nearest first, are given to the entailment model for one question."""
LONGEST_DIFFERENCE = 6
"""Two questions that differ in more words than this are about different things, and not opposite sides of one."""
_CONTEXT_WORDS = 8
_OPENING = re.compile(r"^(?:.*?, )?(?:will|is|are|does|do) |^what is the \w+ that |\bwill ", re.IGNORECASE)
_DENIAL = re.compile(r"\b(?:not|\w+n['’]t|never|fails? to|no(?! (?:change|later|more|less|fewer|longer|confidence))) ")
_CONDITION = re.compile(r"(?<=\w),? (?:if|unless|assuming|provided that|given that) [^,]*,?")
_NAME = re.compile(r"[A-Z][\w'’&.-]*(?: [A-Z][\w'’&.-]*)*")
_NEAR_THE_END = r"(?=(?: \w+){0,3}$)"
_OPPOSITES = (
    {
        "up": r"raise[sd]?|rise[sn]?|hike[sd]?|increase[sd]?|higher|go up|climbs?",
        "down": r"cuts?|lower(?:ed|s)?|(?<!this )(?<!next )(?<!the )fall(?:en|s)?|decrease[sd]?|reduce[sd]?|go down"
        r"|drops?|declines?",
        "level": r"unchanged|no change|steady|on hold|(?:stay|remain) (?:the same|flat)|hold .*rates?"
        r"|(?:hold|pause)(?= at |$)",
    },
    {"above": rf"(?:above|exceeds?|at least){_NEAR_THE_END}", "below": rf"(?:below|at most){_NEAR_THE_END}"},
    {"passed": r"pass(?:e[sd])?|approve[sd]?", "rejected": r"reject(?:ed|s)?|voted? down"},
)
"""Sets of claims of which only one can be true, each with a pattern for its wordings."""
Words = tuple[str, ...]
Relation = tuple[bool, bool]
"""Whether an old claim rules out a new one, and whether its failing implies the new one."""


def supported_answers(question: str, precedents: Sequence[tuple[str, str]], *, quick: bool = False) -> list[str | None]:
    """Return the answer to `question` that each precedent supports, given its text and its outcome of Yes or No.

    It is None for a precedent that supports neither: a rate that was not raised need not have been cut. If `quick`,
    the entailment model is not used, so only denials and opposite words are noticed.
    """
    new, new_is_denied = _claim(question)
    claims = [_claim(text) for text, _ in precedents]
    parts = {old: found for old, _ in claims if (found := _subject_and_predicates(old, new))}
    relations = {} if quick else _relations(dict(islice(parts.items(), MOST_COMPARED)))
    answers: list[str | None] = []
    for (old, is_denied), (_, outcome) in zip(claims, precedents, strict=True):
        happened = (outcome == "Yes") != is_denied
        excludes, complements = relations.get(old) or _opposed_words(old, new) or (False, False)
        if excludes and not happened and not complements:
            answers.append(None)
        else:
            answers.append("Yes" if (happened != excludes) != new_is_denied else "No")
    return answers


@lru_cache(maxsize=2**14)
def _claim(question: str) -> tuple[Words, bool]:
    """Return the words of what a question asks, with X for each name, and whether it asks that this will not happen."""
    asked = without_dates(_CONDITION.sub("", _OPENING.sub("", question.partition("?")[0])))
    if not content_words(_NAME.sub("", re.sub(r"\d", "", asked))):  # In Title Case, every word looks like a name.
        asked = asked.lower()
    plain, denials = _DENIAL.subn("", _NAME.sub("X", asked))
    return tuple(re.findall(r"[^\W\d_]+", plain)), denials % 2 == 1


def _subject_and_predicates(old: Words, new: Words) -> tuple[str, str, str] | None:
    """Split two claims into the words that open both and the rest of each, if they differ a little after a subject."""
    shared = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(old, new, strict=False))))
    subject = " ".join(old[:shared][-_CONTEXT_WORDS:])
    if shared in (len(old), len(new)) or len(set(old) ^ set(new)) > LONGEST_DIFFERENCE or not content_words(subject):
        return None
    return subject, " ".join(old[shared:][:_CONTEXT_WORDS]), " ".join(new[shared:][:_CONTEXT_WORDS])


def _relations(parts: dict[Words, tuple[str, str, str]]) -> dict[Words, Relation]:
    """Return the old claims that rule out the new one by the entailment model, each with how it bears on it."""
    excludes = infer([(f"{subject} will {old}", f"{subject} will not {new}") for subject, old, new in parts.values()])
    ruling = {claim: parts[claim] for claim, found in zip(parts, excludes, strict=True) if found.entailment >= SURE}
    implies = infer([(f"{subject} will not {old}", f"{subject} will {new}") for subject, old, new in ruling.values()])
    return {claim: (True, found.entailment > 0.5) for claim, found in zip(ruling, implies, strict=True)}


def _opposed_words(old: Words, new: Words) -> Relation | None:
    """Return how the old claim bears on the new one, if they have opposite words, such as rise and fall."""
    for group in range(len(_OPPOSITES)):
        before, now = _side(old, group), _side(new, group)
        if before and now and before != now:
            return True, now == "level"
    return None


@lru_cache(maxsize=2**15)
def _side(claim: Words, group: int) -> str | None:
    """Return which one of a set of `_OPPOSITES` a claim names, or None if it names none or several."""
    named = [name for name, pattern in _OPPOSITES[group].items() if re.search(rf"\b(?:{pattern})\b", " ".join(claim))]
    return named[0] if len(named) == 1 else None
