"""Detect catch-alls: predictions that are worded so as to come true whatever happens."""

import math
import re
from collections.abc import Sequence

from branchwork_resources.models.client import Models
from branchwork_resources.models.entailment import infer
from branchwork_resources.text import stem, word_set
from psychohistory_assets.cases.case import wording
from psychohistory_assets.scoring.matching.vagueness import definiteness
from psychohistory_assets.words import content_words, main_verb, stems, without_names

CLEARLY_VAGUE, CLEARLY_DEFINITE = -1.2, 1.5
"""Bounds on `definiteness`. Between them, a prediction is vague if it follows from its topic alone."""
ANOTHER_EVENT = 1.0
"""Words that a prediction adds to the actual event name a second event, not a detail, if they are this definite."""
EVEN_ENTAILMENT = 0.0015
"""The entailment by its topic that speaks neither for a prediction nor against it."""

_HEDGES = word_set("might could possibly perhaps maybe potentially whether either otherwise somehow unless if else")
_UNNAMED = word_set("something someone somebody somewhere anything anyone anybody whatever person things stuff")
_NEGATIONS = word_set("not no never neither nor none nobody nothing cannot doesnt dont didnt wont isnt arent")
_REFUSALS = stems("""
    fail reject refuse deny decline block veto acquit avoid survive unchanged hold keep without miss delay postpone
    cancel halt suspend withdraw abandon drop stall deadlock exclude stay remain lose instead rather unable ban
""")
_TALK = stems("threaten promise vow pledge propose seek urge warn consider hope signal expect")
_UNDONE = word_set("by against will would may should false falsely wrongly alleged allegedly nearly almost wasnt hasnt")
_RANGE = r"(?:more|less|fewer|above|below|higher|lower|later|earlier|greater|over|under|so)\b"
_CHOICE = re.compile(rf"(\w+) (?:or|vs|versus|alternatively) (?!{_RANGE})(\w+)")
_ASIDE = re.compile(r", | (?:as|after|amid|following|despite|with|citing) ")
_SLASH = re.compile(r"[^\W\d]{2,}\s*[/|]\s*[^\W\d]{2,}")


def find_catch_alls(models: Models, predictions: Sequence[str], actuals: Sequence[str] | None = None) -> list[bool]:
    """Return, for each prediction, whether it is so hedged or vague that it would be true whatever happened.

    If `actuals` gives the event that each is compared with, the words that they share do not count against it.
    """
    pairs = list(zip(predictions, actuals or [""] * len(predictions), strict=True))
    verdicts = {pair: True for pair in pairs if _hedges(*pair) or _only_denies(*pair) or _lists_several(models, *pair)}
    verdicts |= {pair: False for pair in pairs if pair not in verdicts and _repeats_the_news(*pair)}
    unclear = [pair for pair in pairs if pair not in verdicts]
    # The words that it shares with the actual event may be only the topic, so those that it adds count twice.
    wholes = definiteness(models, [without_names(predicted) for predicted, _ in unclear])
    additions = definiteness(models, [_added_words(*pair) or without_names(pair[0]) for pair in unclear])
    odds = {pair: (whole + added) / 2 for pair, whole, added in zip(unclear, wholes, additions, strict=True)}
    doubtful = [pair for pair in unclear if actuals and CLEARLY_VAGUE < odds[pair] < CLEARLY_DEFINITE]
    for pair, verdict in zip(doubtful, infer([(_topic(*pair), pair[0]) for pair in doubtful]), strict=True):
        odds[pair] -= math.log(max(verdict.entailment, 1e-9) / EVEN_ENTAILMENT)
    verdicts |= {pair: value < 0 for pair, value in odds.items()}
    return [verdicts[pair] for pair in pairs]


def qualifiers(text: str) -> set[str]:
    """Return the words that deny, doubt or promise, without which a report would say something else."""
    said = set(wording(text).split())
    return said & (_HEDGES | _NEGATIONS | _UNDONE) | set(map(stem, said)) & (_REFUSALS | _TALK)


def _added_words(predicted: str, actual: str) -> str:
    """Return the prediction without its names and the actual event's words, or nothing if no content is left."""
    known = stems(actual)
    added = " ".join(word for word in without_names(predicted).split() if not stems(word) & known)
    return added if content_words(added) else ""


def _topic(predicted: str, actual: str) -> str:
    """Return a sentence that names only the words which the prediction shares with the actual event."""
    known = stems(actual)
    return "There is news about " + " ".join(word for word in predicted.split() if stems(word) & known)


def _hedges(predicted: str, actual: str) -> bool:
    """Return whether the prediction adds a word of doubt or a choice, such as "might" or "wins or loses"."""
    said, known = wording(predicted), wording(actual)
    return bool(
        set(said.split()).difference(known.split()) & (_HEDGES | _UNNAMED)
        or (re.search(r"\bmay\b", predicted) and "may" not in known.split())
        or any(choice[0] not in known for choice in _CHOICE.finditer(said))
        or any(choice.casefold() not in actual.casefold() for choice in _SLASH.findall(predicted))
    )


def _lists_several(models: Models, predicted: str, actual: str) -> bool:
    """Return whether it names several events, and so would come true whichever of them happened."""
    if predicted.count(";") > actual.count(";"):
        return True
    added = _added_words(predicted, actual) if actual and stems(actual) <= stems(predicted) else ""
    return bool(added) and definiteness(models, [added])[0] >= ANOTHER_EVENT


def _only_denies(predicted: str, actual: str) -> bool:
    """Return whether it only says that something will not happen, where the news is not a refusal or failure."""
    known = wording(actual).split()
    is_refusal = _NEGATIONS.intersection(known) or _REFUSALS.intersection(map(stem, known))
    claim = wording(_ASIDE.split(predicted)[0]).replace("no longer", "")
    return bool(_NEGATIONS.intersection(claim.split())) and not is_refusal


def _repeats_the_news(predicted: str, actual: str) -> bool:
    """Return whether it repeats the actual event's first clause, or its verb and much of the rest."""
    news = stems(without_names(actual))
    opening = news & stems(_ASIDE.split(actual)[0])
    kept = news & stems(predicted)
    if opening and opening <= kept:
        return True
    return stem(main_verb(actual)) in kept and (len(kept) >= 3 or 2 * len(kept) > len(news))
