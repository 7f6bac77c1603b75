"""Ask the judge whether a candidate really is a contradiction."""

import math

from branchwork_resources.models.judge import Question
from lore_assets import prose
from lore_assets.asking import JudgeSource, probabilities
from lore_assets.continuity.candidates import Clash, Return
from lore_assets.continuity.sentences import Sentence

LEAST_LOG_ODDS = {"logprobs": 6.0, "stated confidence": 1.5}
"""How sure the judge must be of a clash. The default judge's token probabilities call most candidates errors, but it
is far surer of the real ones. A judge that can only state its confidence never claims that much."""
LEAST_PROBABILITY = 0.8
LONGEST_SENTENCE = 600

_RELATIONS = ("Unrelated", "Same", "Contradiction")
_ABOUT_RELATION = """Classify how two passages from different pages of a novel relate. Reply with one word.
Unrelated: they are about different things or different moments.
Same: they agree.
Contradiction: they give incompatible versions of one and the same fact."""
_ABOUT_TRUTH = (
    "You are an editor checking a novel's continuity. A and B are from different places in it. People move about, "
    "speak, and change their moods as a story goes on, and that is no error. An error is a lasting fact, such as "
    "someone's looks, age, family, past or abilities, or what a thing is like, that A and B give differently."
)
_ABOUT_PASSAGE = "Read the passage from a novel, and answer Yes or No."


def is_confirmed(judge: JudgeSource, candidate: Clash | Return) -> bool:
    """Return whether the judge agrees that a candidate is a contradiction."""
    return _is_clash(judge, candidate) if isinstance(candidate, Clash) else _is_return(judge, candidate)


def _is_clash(judge: JudgeSource, clash: Clash) -> bool:
    """Ask in two ways, which err on different pairs, and average. Most candidates fail the first, and end there."""
    a, b = clash.earlier_text.removesuffix("."), clash.later_text.removesuffix(".")
    first = _log_odds(judge, Question(f"1. {a}.\n2. {b}.", "", _RELATIONS, _ABOUT_RELATION), "Contradiction")
    least = LEAST_LOG_ODDS[judge().method]
    if first < least / 2:
        return False
    both_true = Question(f"A: {a}.\nB: {b}.", "Can both be true? Answer Yes or No.", instructions=_ABOUT_TRUTH)
    return (first + _log_odds(judge, both_true, "No")) / 2 >= least


def _is_return(judge: JudgeSource, candidate: Return) -> bool:
    """Ask about the death by itself, so that its answer is reused for every later sentence."""
    person = candidate.person
    questions = [
        _about(candidate.earlier.sentence, person, f"Does it say that {person} has really died?"),
        _about(candidate.later.sentence, person, f"Is {person} alive in this scene, and not only remembered?"),
    ]
    return all(probabilities(judge, question)["Yes"] >= LEAST_PROBABILITY for question in questions)


def _log_odds(judge: JudgeSource, question: Question, answer: str) -> float:
    shares = probabilities(judge, question)
    return math.log(shares[answer] / sum(share for other, share in shares.items() if other != answer))


def _about(sentence: Sentence, person: str, question: str) -> Question:
    """Ask about a sentence. If it does not name the person, the sentence before it is shown too."""
    is_named = any(word in sentence.text for word in person.split())
    shown = [sentence.text] if is_named else [sentence.previous, sentence.text]
    context = " ".join(prose.split(text, LONGEST_SENTENCE)[0] for text in shown).strip()
    return Question(context, question, instructions=_ABOUT_PASSAGE)
