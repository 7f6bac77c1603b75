"""Ask the judge whether a passage contradicts a sentence, and whether a character has died and then appears alive."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import compress

from branchwork_resources.models.judge import LEAST_PROBABILITY, Question
from lore_assets.asking import JudgeSource, probabilities
from lore_assets.continuity.candidates import Death
from lore_assets.continuity.excerpts import Excerpt
from lore_assets.errors import QuestionRefused

LEAST_CHANCE_OF_FACT = 0.25
LEAST_LOG_ODDS = {"logprobs": 7.0, "stated confidence": 1.4}
"""How sure the judge must be of a new contradiction, by the way that its probabilities are obtained. The default judge
calls most pairs contradictory, but is far surer of the real ones. A judge that states its confidence claims less."""
LEAST_CHANCE_OF_DEATH, LEAST_CHANCE_OF_LIFE = 0.3, 0.8

_FIND_FACT = """You check a novel for continuity errors. Say in one word what a sentence from it holds.
Fact: it mentions a lasting detail that another page could get wrong, such as looks, colour, material, number, age, \
family, ability, habit, a possession or something that happened earlier.
Moment: it only tells what someone says, does or feels just then.

"Come in at once!" Ivo cried, laughing.
Moment

Nell narrowed her grey eyes.
Fact

She was so frightened that she ran off without another word.
Moment

He thought of the ring that the doctor had given him.
Fact

"I have never been to sea," said Nell.
Fact

"That is not what I meant," the doctor said in a low voice, and turned to Nell.
Moment"""
_CHECK_CLAIM = (
    "You are a careful fact checker. The passage and the claim are from different scenes of a novel. Answer True if "
    "the passage confirms the claim. Answer False if the passage states a fact that rules it out, such as a different "
    "colour, number, name, relative, possession, ability or past event. Answer Unknown if the passage is about "
    "something else, or if the claim only tells what someone says, does or feels in another scene."
)
_SECOND_OPINIONS = (
    ("Is this a mistake by the author? Answer Yes or No.", "Yes"),
    ("Could both be true, at different moments? Answer Yes or No.", "No"),
)
"""Each question, with the answer that confirms a contradiction. The first finds wrong looks and abilities, and the
second finds wrong accounts of what happened."""
_READ_PASSAGE = "Read the passage from a novel, and answer Yes or No."


def new_conflicts(judge: JudgeSource, own: Excerpt, related: Sequence[Excerpt]) -> list[Excerpt]:
    """Return those of the related excerpts that contradict this one. The most closely related must come first.

    Two passing moments cannot contradict each other, though a judge often says so. An excerpt that mentions no lasting
    fact is therefore compared only with the closest one, and only if that does mention such a fact.
    """
    if related and not _mentions_fact(judge, own):
        related = [other for other in related[:1] if _mentions_fact(judge, other)]
    return list(compress(related, _ruled_out(judge, [(other, own) for other in related])))


def remaining_conflicts(judge: JudgeSource, own: Excerpt, known: Collection[Excerpt]) -> list[Excerpt]:
    """Return those of the excerpts that contradicted this one before an edit, and still do.

    Half the certainty is enough, from either side, so that a small edit does not make a contradiction come and go.
    """
    return [other for other in known if any(_ruled_out(judge, [(other, own), (own, other)], certainty=0.5))]


def confirmed_deaths(judge: JudgeSource, deaths: Sequence[Death]) -> list[Death]:
    """Return the cases in which a character really has died, and really is alive later.

    The death is asked about by itself, so that the judge's answer is reused for every later sentence.
    """
    return [death for death in deaths if _has_died(judge, death) and _is_alive(judge, death)]


def _mentions_fact(judge: JudgeSource, excerpt: Excerpt) -> bool:
    """Ask the judge whether an excerpt gives a lasting fact, rather than only a passing moment."""
    question = Question(excerpt.text, "", ("Fact", "Moment"), _FIND_FACT)
    return _chances(judge, [question], "Fact")[0] >= LEAST_CHANCE_OF_FACT


def _ruled_out(judge: JudgeSource, pairs: Sequence[tuple[Excerpt, Excerpt]], certainty: float = 1) -> list[bool]:
    """Return whether each (passage, claim) pair is a contradiction. `certainty` scales how sure the judge must be.

    Most pairs fail the first question. For the rest, its log-odds are averaged with those of a second opinion.
    """
    least = certainty * LEAST_LOG_ODDS[judge().method] if pairs else 0
    asked = [_claim_question(*pair) for pair in pairs]

    def is_seconded(question: Question, first: float) -> bool:
        """Return whether a differently worded question, averaged with the first answer, confirms the contradiction."""
        seconds = (
            _chances(judge, [replace(question, question=text, answers=("Yes", "No"))], answer)[0]
            for text, answer in _SECOND_OPINIONS
        )
        return any((first + _log_odds(second)) / 2 >= least for second in seconds)

    firsts = map(_log_odds, _chances(judge, asked, "False"))
    return [first >= least / 2 and is_seconded(one, first) for one, first in zip(asked, firsts, strict=True)]


def _claim_question(other: Excerpt, claim: Excerpt) -> Question:
    """Build the question of whether a claim is true, false or unknown, given another passage."""
    lead = f"Just before the claim: {claim.lead}\n" if claim.lead else ""
    context = f"Passage: {other.passage}\n\n{lead}Claim: {claim.text}"
    return Question(context, "True, False or Unknown?", ("False", "True", "Unknown"), _CHECK_CLAIM)


def _has_died(judge: JudgeSource, death: Death) -> bool:
    """Ask the judge whether the earlier excerpt says that the character really died."""
    question = _about(death.told, f"Does it say that {death.character} has really died?")
    return _chances(judge, [question], "Yes")[0] >= LEAST_CHANCE_OF_DEATH


def _is_alive(judge: JudgeSource, death: Death) -> bool:
    """Ask the judge whether the character is alive in the later excerpt."""
    question = _about(death.later, f"Is {death.character} alive in this scene, and not only remembered?")
    return _chances(judge, [question], "Yes")[0] >= LEAST_CHANCE_OF_LIFE


def _about(excerpt: Excerpt, question: str) -> Question:
    """Build a yes-or-no question about an excerpt, shown with the words that lead up to it."""
    return Question(f"{excerpt.lead} {excerpt.text}".strip(), question, instructions=_READ_PASSAGE)


def _chances(judge: JudgeSource, questions: Sequence[Question], answer: str) -> list[float]:
    """Return the probability of one answer to each question, or raise QuestionRefused if any has no answer."""
    chances = [shares[answer] for shares in probabilities(judge, questions) if shares]
    if len(chances) < len(questions):
        raise QuestionRefused("The judge gave no answer about it, perhaps because of a content filter; try again.")
    return chances


def _log_odds(chance: float) -> float:
    return math.log(chance / max(1 - chance, LEAST_PROBABILITY))
