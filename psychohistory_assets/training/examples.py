"""Lessons for SFT and tasks for GRPO: each outcome in the open form and, where it has alternatives, the closed."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from branchwork_resources.digest import derive_seed
from branchwork_resources.models.language import Request
from branchwork_resources.training import Example
from psychohistory_assets.cases.case import Case
from psychohistory_assets.forecasting.prompts import ClosedQuestion, ask_closed, ask_open, candidates, write_open

PRIOR = 2.0
"""The weight of each candidate before the outcome, which adds 1, is seen."""
CROWD_PRIOR = 20.0


@dataclass(frozen=True)
class Task:
    """`closed` is None in the open form."""

    case: Case
    index: int
    request: Request
    closed: ClosedQuestion | None = None


def tasks(cases: Iterable[Case], branches: int, seed: int) -> Iterator[Task]:
    for case in cases:
        for index, outcome in enumerate(case.outcomes):
            if case.kind == "chain":
                yield Task(case, index, ask_open(case.seed, case.before(index), branches))
            if outcome.alternatives:
                closed = ask_closed(case, index, seed)
                yield Task(case, index, closed.request, closed)


def examples(cases: Iterable[Case], branches: int, seed: int) -> Iterator[Example]:
    for task in tasks(cases, branches, seed):
        case, index = task.case, task.index
        if task.closed:
            yield Example(task.request, task.closed.write(_odds(case, index, task.closed.candidates, seed)))
            continue
        listed = candidates(case, index, seed)
        *odds, _something_else = _odds(case, index, (*listed, ""), seed)
        kept = sorted(np.argsort(odds)[-branches:])
        request = ask_open(case.seed, case.before(index), len(kept))
        yield Example(request, write_open([(listed[place], odds[place]) for place in kept]))


def _odds(case: Case, index: int, listed: Sequence[str], seed: int) -> list[float]:
    """Odds that could have led to what happened: a draw from their Dirichlet posterior.

    One outcome does not show its own odds, and a fixed "70% for the truth" would teach only that number. These vary,
    and are calibrated by construction: of all the candidates given 40%, two in five are true.
    """
    outcome = case.outcomes[index]
    happened = np.array([event == outcome.event for event in listed])
    prior = (
        PRIOR if outcome.crowd is None else CROWD_PRIOR * np.where(happened, outcome.crowd, 1 - outcome.crowd) + 0.01
    )
    random = np.random.default_rng(derive_seed(seed, case.case_id, index, list(listed)))
    return random.dirichlet(prior + happened).tolist()
