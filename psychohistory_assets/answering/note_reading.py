"""Estimate a question from its notes, by asking the judge which way each passage points."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from scipy.special import softmax

from branchwork_resources.models import judge as judging
from branchwork_resources.progress import track
from psychohistory_assets.answering.pooling import Odds
from psychohistory_assets.answering.sources import Estimate, Noted
from psychohistory_assets.cases.case import YES_NO
from psychohistory_assets.cases.factory.sources import Passage
from psychohistory_assets.cases.question import Question

INSTRUCTIONS = (
    "You help a forecaster. You get a question about the future and one note. Answer Yes if the note reports something "
    "that makes Yes likelier, even if it is no proof. Answer No if it reports something that stands in the way. Answer "
    "Silent if it reports nothing on the matter asked: a lack of news is Silent, not No. Reply with one word."
)
ANSWERS = "Yes", "No", "Silent"
_WHICH_WAY = "Does the note point to Yes or No, or is it Silent?"
_WHY = "Say why, in one sentence of at most 20 words."
LONGEST_QUESTION = 600
DECISIVE = 0.7
"""A passage is used if it leans this strongly for or against some option."""
RECENCY = 4
"""Each day's passages count this many times as much as those of the last day with any before it."""
STRENGTH = 1.2
"""Turns leans into log-odds. A passage that is wholly for Yes gives 92%, since plans and reports do go wrong."""
_CLEAR_GAP = 3
"""An option whose log-odds are this far from the mean of all has a full lean."""


class NoteReading:
    """The `notes` source. `open_judge` is called only once a question has a passage to read."""

    trial = 64

    def __init__(self, open_judge: Callable[[], judging.Judge]) -> None:
        self._open_judge = open_judge
        self.judge_name: str | None = None
        self.remarks: list[str] = []

    def default_weight(self, *, has_crowd: bool, has_notes: bool, has_record: bool) -> float:
        """A crowd may already know what the notes say."""
        return 0.5 if has_crowd else 1.0

    def can_read(self, question: Question, passages: list[Passage]) -> bool:
        return bool(passages)

    def __call__(self, questions: Sequence[Noted]) -> list[Estimate | None]:
        judge = self._open_judge()
        self.judge_name = judge.name
        # Everything is submitted before anything is awaited, so that the model can work on it in batches.
        pending = [
            [[judge.submit(asked) for asked in _asked(question, passage)] for passage in passages]
            for question, passages in questions
        ]
        return [
            self._estimate(judge, question, passages, [[future.result() for future in row] for row in rows])
            for (question, passages), rows in track(zip(questions, pending, strict=True), "Notes read", len(pending))
        ]

    def _estimate(
        self, judge: judging.Judge, question: Question, passages: list[Passage], judged: list[list[judging.Judgement]]
    ) -> Estimate | None:
        used: dict[Passage, Odds] = {}
        for passage, judgements in zip(passages, judged, strict=True):
            if error := next((each.error for each in judgements if not each.probabilities), None):
                # The unread passage could reverse the others, so none is used.
                self.remarks.append(f"No notes were used for {question.id}: {passage.source} was not judged ({error})")
                return None
            leans = _leans([each.probabilities for each in judgements if each.probabilities])
            if abs(leans).max() >= DECISIVE:
                used[passage] = leans
        if not used:
            return None
        days = sorted({passage.date for passage in used})
        recency = np.array([[RECENCY ** days.index(passage.date)] for passage in used])
        every = np.array(list(used.values()))
        # A passage that says nothing of an option does not dilute what another says of it.
        odds = softmax(STRENGTH * np.average(every, axis=0, weights=recency * (abs(every) + 0.01)))
        latest = list(used)[-1]
        option = 0 if question.options == YES_NO else int(np.argmax(every[-1] if every[-1].max() > 0.5 else -every[-1]))
        answer = "Yes" if every[-1][option] > 0 else "No"
        return Estimate(odds, list(used), partial(judge.explain, _asked(question, latest)[option], answer, _WHY))


def _leans(judged: list[dict[str, float]]) -> Odds:
    """Return how far a passage leans for or against each option, from -1 to 1.

    With several options the judge often says Yes to all, or No to all, so each is measured against their mean.
    """
    yes, no = (np.array([odds[answer] for odds in judged]) for answer in ("Yes", "No"))
    if len(judged) == 1:
        return np.array([yes[0] - no[0], no[0] - yes[0]])
    log_odds = (yes + no) * np.log(yes / no).clip(-2 * _CLEAR_GAP, 2 * _CLEAR_GAP)
    return (yes + no) * ((log_odds - log_odds.mean()) / _CLEAR_GAP).clip(-1, 1)


def _asked(question: Question, passage: Passage) -> list[judging.Question]:
    """Return one question for the judge about Yes and No, or one about each option."""
    context = f"Question: {question.text[:LONGEST_QUESTION]}\nNote: {passage.text}"
    openings = [""] if question.options == YES_NO else [f'Will the answer be "{each}"? ' for each in question.options]
    return [judging.Question(context, opening + _WHICH_WAY, ANSWERS, INSTRUCTIONS) for opening in openings]
