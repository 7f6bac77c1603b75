"""Write what might have happened instead. The model is not shown the truth, so it cannot hint at it."""

from collections.abc import Sequence

from psychohistory_assets.cases.case import Case
from psychohistory_assets.forecasting.prompts import ask_open, read_open, was_cut_off
from psychohistory_assets.forecasting.replies import Replies
from psychohistory_assets.scoring.matching.catch_alls import find_catch_alls
from psychohistory_assets.scoring.matching.matcher import Matcher, Pair

WRITTEN, KEPT = 5, 3


def with_alternatives(matcher: Matcher, replies: Replies, cases: Sequence[Case]) -> list[Case]:
    """Return the cases with up to three model-written events that did not happen added to each outcome."""
    requests = [
        ask_open(case.seed, case.before(index), WRITTEN) for case in cases for index in range(len(case.outcomes))
    ]
    written = iter(map(read_open, requests, replies.all(requests)))
    finished = []
    for case in cases:
        outcomes = [
            outcome.model_copy(
                update={"alternatives": false_alternatives(matcher, case, [event for event, _ in next(written)])}
            )
            for outcome in case.outcomes
        ]
        finished.append(case.model_copy(update={"outcomes": tuple(outcomes)}))
    return finished


def false_alternatives(matcher: Matcher, case: Case, events: Sequence[str]) -> tuple[str, ...]:
    """Keep the events that are complete, definite and distinct, and that match neither the seed nor an outcome."""
    truths = [outcome.event for outcome in case.outcomes]
    different = list(matcher.merge_repeats({event: 1.0 for event in events if not was_cut_off(event)}))
    definite = [
        event
        for event, is_empty in zip(different, find_catch_alls(matcher.models, different), strict=True)
        if not is_empty
    ]
    tests = [
        (event, pair) for event in definite for truth in truths for pair in (Pair(truth, event), Pair(event, truth))
    ]
    tests += [(event, Pair(case.seed.event, event)) for event in definite]
    true = {event for (event, _), kind in zip(tests, matcher.match([pair for _, pair in tests]), strict=True) if kind}
    return tuple(event for event in definite if event not in true)[:KEPT]
