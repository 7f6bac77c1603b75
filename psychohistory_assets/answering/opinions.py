"""Estimate a question by asking a language model for its own odds."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property

import numpy as np

from branchwork_resources.models.client import Models
from branchwork_resources.progress import Progress
from branchwork_resources.storage.tables import Tables
from psychohistory_assets.answering.pooling import Odds
from psychohistory_assets.answering.sources import Estimate, Noted
from psychohistory_assets.cases.case import Seed
from psychohistory_assets.cases.question import Question
from psychohistory_assets.cases.timelines import Passage
from psychohistory_assets.forecasting.adapters import AdapterChoice, first_unseen_day
from psychohistory_assets.forecasting.notes import with_passages
from psychohistory_assets.forecasting.prompts import ask_question
from psychohistory_assets.forecasting.replies import FailedRequestsError, Replies
from psychohistory_assets.forecasting.student import one_word_prompt, student_odds

TRIES = 3
AT_ONCE = 64
Asked = tuple[Seed, tuple[str, ...]]


class ModelOpinions(ExitStack):
    """The `model` source, which asks a language model for its odds.

    It is used only if an adapter is chosen, or the settings name a model or a server.

    The model is opened when it is first asked, and closed with this. An adapter is never asked a question from before
    an outcome that it was trained on.
    """

    def __init__(self, tables: Tables, models: Models, choice: AdapterChoice) -> None:
        super().__init__()
        self._tables, self._models, self._choice = tables, models, choice
        self._first_day = first_unseen_day(tables, choice)
        self._is_student = bool(choice.batch or choice.adapter)
        self.model = choice.model or models.settings.model
        self.trial = 256 if models.settings.model_url or self._is_student else 64
        self.remarks: list[str] = []
        self._has_answered = False

    def default_weight(self, *, has_crowd: bool, has_notes: bool, has_record: bool) -> float:
        """Give an untested model weight only if there is no other evidence."""
        return 0.0 if has_crowd or has_notes or has_record else 0.5

    def can_read(self, question: Question, passages: list[Passage]) -> bool:
        """Return whether there is a model to ask, and it was trained on no outcome later than the question."""
        return bool(self.model or self._models.settings.model_url) and question.asked >= self._first_day

    def __call__(self, questions: Sequence[Noted]) -> list[Estimate | None]:
        """Return the model's odds for each question, asked with the notes that bear on it, or None if it gives none."""
        found, progress = [], Progress("Questions read", len(questions))
        for start in range(0, len(questions), AT_ONCE):
            some = questions[start : start + AT_ONCE]
            found += self._estimates(some)
            progress.advance(len(some))
        return found

    def _estimates(self, questions: Sequence[Noted]) -> list[Estimate | None]:
        """Estimate some questions together, and leave out any that the model fails at, as with a content filter.

        A model that has answered nothing at all is an error, since a forecast cannot be taken out of the ledger.
        """
        asked = [(with_passages(question.seed, passages), question.options) for question, passages in questions]
        try:
            every = self._from_answer_words(asked) if self._is_student else self._from_stated_chances(asked)
        except FailedRequestsError as error:
            failed = {index // (1 if self._is_student else TRIES): cause for index, cause in error.causes.items()}
            others = [noted for place, noted in enumerate(questions) if place not in failed]
            if not others and not self._has_answered:
                raise
            for place, cause in sorted(failed.items()):
                self.remarks.append(f"The model was not used for {questions[place][0].id}, as it failed ({cause})")
            cached = iter(self._estimates(others))
            return [None if place in failed else next(cached) for place in range(len(questions))]
        self._has_answered = True
        return [Estimate(odds, passages) for odds, (_, passages) in zip(every, questions, strict=True)]

    def _from_answer_words(self, asked: list[Asked]) -> list[Odds]:
        """Read the odds from the probability that the model gives to each one-word answer."""
        every = student_odds(self._replies, [one_word_prompt(seed, options) for seed, options in asked])
        return [np.array([odds[name] for name in options]) for odds, (_, options) in zip(every, asked, strict=True)]

    def _from_stated_chances(self, asked: list[Asked]) -> list[Odds]:
        """Have the model write out its chances several times, and average them."""
        questions = [ask_question(seed, options) for seed, options in asked]
        requests = [
            replace(each.request, seed=draw, sampling=each.request.sampling.model_copy(update={"temperature": 1}))
            for each in questions
            for draw in range(TRIES)
        ]
        texts = iter(self._replies.all(requests))
        tries = [np.array([list(each.read(next(texts)).values()) for _ in range(TRIES)]) for each in questions]
        return [(stated / stated.sum(axis=1, keepdims=True)).mean(axis=0) for stated in tries]

    @cached_property
    def _replies(self) -> Replies:
        """The source of the model's replies. The model is opened on first use."""
        opened = self.enter_context(self._models.open(self.model, self._choice.revision))
        self.model = opened.name
        return Replies(self._tables, opened, self._choice.adapter)
