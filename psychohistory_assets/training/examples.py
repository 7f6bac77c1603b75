"""Turn cases into examples for SFT and tasks for GRPO.

An outcome of a chain is asked in the open form, and also in the closed form if it has alternatives. A question is asked
as `forecasting.student` describes.
"""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from branchwork_resources.digest import derive_seed
from branchwork_resources.models.language import Request
from branchwork_resources.training import Example
from psychohistory_assets.cases.case import Case
from psychohistory_assets.forecasting.prompts import ClosedQuestion, ask_closed, ask_open, candidates, write_open
from psychohistory_assets.forecasting.student import OneWordPrompt, ask_case

PRIOR = 2.0
"""The weight of each candidate before the outcome, which adds 1, is seen."""


@dataclass(frozen=True)
class Task:
    """A request about one outcome of a case. In the open form, neither `closed` nor `question` is set."""

    case: Case
    index: int
    request: Request
    closed: ClosedQuestion | None = None
    question: OneWordPrompt | None = None


def tasks(cases: Sequence[Case], branches: int, seed: int) -> Iterator[Task]:
    """Yield the prompts that training uses for these cases.

    Chains come in order. Questions are shuffled, so that one training step does not see only neighbours.
    """
    for case in cases:
        for index, outcome in enumerate(case.outcomes if case.kind == "chain" else ()):
            yield Task(case, index, ask_open(case.seed, case.before(index), branches))
            if outcome.alternatives:
                closed = ask_closed(case, index, seed)
                yield Task(case, index, closed.request, closed)
    questions = [case for case in cases if case.kind == "question"]
    for case in random.Random(seed).sample(questions, len(questions)):
        question = ask_case(case, seed)
        yield Task(case, 0, question.request, question=question)


def examples(cases: Sequence[Case], branches: int, seed: int) -> Iterator[Example]:
    """Yield the supervised training examples for these cases, each a prompt with the reply to be learnt."""
    for task in tasks(cases, branches, seed):
        case, index = task.case, task.index
        if task.question:
            yield Example(task.request, task.question.label(case.outcomes[0].event))
            continue
        if task.closed:
            yield Example(task.request, task.closed.write(_odds(case, index, task.closed.candidates, seed)))
            continue
        listed = candidates(case, index, seed)
        *odds, _something_else = _odds(case, index, (*listed, ""), seed)
        kept = sorted(np.argsort(odds)[-branches:])
        request = ask_open(case.seed, case.before(index), len(kept))
        yield Example(request, write_open([(listed[place], odds[place]) for place in kept]))


def _odds(case: Case, index: int, listed: Sequence[str], seed: int) -> list[float]:
    """Draw odds that could have led to what happened, from their Dirichlet posterior.

    One outcome does not show its own odds, and a fixed "70% for the truth" would teach only that number. These vary,
    and are calibrated by construction: of all the candidates given 40%, two in five are true.
    """
    outcome = case.outcomes[index]
    happened = np.array([event == outcome.event for event in listed])
    generator = np.random.default_rng(derive_seed(seed, case.case_id, index, list(listed)))
    return generator.dirichlet(PRIOR + happened).tolist()
