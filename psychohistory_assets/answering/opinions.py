"""A language model's own odds on a question, pooled over several tries."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property

import numpy as np

from branchwork_resources.models.language import open_model
from branchwork_resources.progress import Progress
from branchwork_resources.settings import in_force
from branchwork_resources.storage.tables import Tables
from psychohistory_assets.answering.pooling import Odds
from psychohistory_assets.cases.case import Seed
from psychohistory_assets.forecasting.adapters import Choice, first_fair_day
from psychohistory_assets.forecasting.prompts import ask_question
from psychohistory_assets.forecasting.replies import Replies

QUESTION_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
TRIES = 3
AT_ONCE = 64


class Opinions(ExitStack):
    """The model is opened when it is first asked, and closed with this.

    It is not asked a question from before an outcome that its adapter has learnt. The default is too small to be
    believed until a record shows otherwise.
    """

    def __init__(self, tables: Tables, choice: Choice) -> None:
        super().__init__()
        settings = in_force()
        self.choice, self._first_day = choice, first_fair_day(tables, choice)
        self.model = choice.model or settings.model or (None if settings.model_url else QUESTION_MODEL)
        self.trial = 256 if settings.model_url else 64
        self.untried = 0.0 if self.model == QUESTION_MODEL and not choice.adapter else 0.5

    def can_read(self, seed: Seed, options: tuple[str, ...]) -> bool:
        return not seed.date or seed.date >= self._first_day

    def __call__(self, questions: Sequence[tuple[Seed, tuple[str, ...]]]) -> list[Odds]:
        found, progress = [], Progress("Questions read", len(questions))
        for start in range(0, len(questions), AT_ONCE):
            asked = [ask_question(seed, options) for seed, options in questions[start : start + AT_ONCE]]
            requests = [
                replace(each.request, seed=draw, sampling=each.request.sampling.model_copy(update={"temperature": 1}))
                for each in asked
                for draw in range(TRIES)
            ]
            texts = iter(self._replies.all(requests))
            for each in asked:
                tries = np.array([list(each.read(next(texts)).values()) for _ in range(TRIES)])
                found.append((tries / tries.sum(axis=1, keepdims=True)).mean(axis=0))
            progress.advance(len(asked))
        return found

    @cached_property
    def _replies(self) -> Replies:
        return Replies(self.enter_context(open_model(self.model, self.choice.revision)), self.choice.adapter)
