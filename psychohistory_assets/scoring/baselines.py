"""Trivial forecasters, which ignore the story. A model that cannot beat them has learnt nothing from it."""

from collections.abc import Iterable

from psychohistory_assets.cases.case import Outcome

Spread = dict[str, float]


def uniform(outcome: Outcome) -> Spread:
    """Give the same weight to an outcome and to each of its alternatives."""
    return dict.fromkeys(_candidates(outcome), 1.0)


def longest_rate(training: Iterable[Outcome]) -> float:
    """Return how often the longest candidate was the true one, with Laplace smoothing."""
    contested = [outcome for outcome in training if outcome.alternatives]
    return (sum(outcome.event in _longest(outcome) for outcome in contested) + 1) / (len(contested) + 2)


def longest(outcome: Outcome, rate: float) -> Spread:
    """Give `rate` to the longest candidate, and share the rest. Between Yes and No, this is the base rate."""
    every, picked = _candidates(outcome), _longest(outcome)
    return {
        event: rate / len(picked) if event in picked else (1 - rate) / (len(every) - len(picked)) for event in every
    }


def crowd(outcome: Outcome) -> Spread | None:
    """Return the crowd's probability for each of a question's two answers, or None if it had no crowd."""
    if outcome.crowd is None:
        return None
    return {outcome.event: outcome.crowd, outcome.alternatives[0]: 1 - outcome.crowd}


def _candidates(outcome: Outcome) -> list[str]:
    """Return the event that happened, followed by its alternatives."""
    return [outcome.event, *outcome.alternatives]


def _longest(outcome: Outcome) -> list[str]:
    """Return the candidate events whose text is the longest."""
    most = max(map(len, _candidates(outcome)))
    return [event for event in _candidates(outcome) if len(event) == most]
