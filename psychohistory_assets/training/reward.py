"""GRPO's reward. Two terms are proper scoring rules and two are blind to the odds, so the true odds earn the most."""

import math
from collections import Counter
from collections.abc import Sequence

from psychohistory_assets.cases.case import Case, wording
from psychohistory_assets.inference.prompts import read_open
from psychohistory_assets.matching.catch_alls import is_catch_all
from psychohistory_assets.matching.matcher import cosines, merge_repeats
from psychohistory_assets.scoring.outcomes import Scored, score_events, score_spread
from psychohistory_assets.training.examples import Task
from psychohistory_assets.tree import shares
from psychohistory_assets.words import content_words, stems
from resources.language_model import Reply

VERSION = "1"
WEIGHTS = {"calibration": 0.4, "sharpness": 0.2, "diversity": 0.2, "coherence": 0.2}
RELEVANT = 0.25
"""The least cosine between a coherent event and something that is already known of its story."""


def reward(tasks: Sequence[Task], replies: Sequence[Reply]) -> list[dict[str, float]]:
    return [_reply_terms(task, reply) for task, reply in zip(tasks, replies, strict=True)]


def open_terms(case: Case, index: int, events: Sequence[tuple[str, float]], branches: int) -> dict[str, float]:
    """Diversity counts the different sound events, out of those asked for; coherence is their share of those given."""
    stated = [chance for _, chance in events]
    offered = [(event, share) for (event, _), share in zip(events, shares(stated), strict=True) if share]
    scored, hits = score_events(case, index, offered)
    different = merge_repeats({event: 1.0 for event, _ in offered})
    sound = sum(_sound(list(different), [case.seed.event, *case.before(index)], case.seed.context, hits))
    coherence = sound / max(len(different), 1) / max(math.fsum(stated), 1)
    return _terms(scored, diversity=min(sound / branches, 1), coherence=coherence)


def closed_terms(case: Case, index: int, spread: dict[str, float]) -> dict[str, float]:
    """The candidates are given, so they are all different, and all there is to get wrong is the sum."""
    total = math.fsum(spread.values())
    return _terms(score_spread(case, index, spread), diversity=1, coherence=min(total, 1 / total))


def _reply_terms(task: Task, reply: Reply) -> dict[str, float]:
    if not reply.ok:
        return dict.fromkeys(["reward", *WEIGHTS], 0.0)
    if task.closed:
        return closed_terms(task.case, task.index, task.closed.read(reply.text))
    events = read_open(task.request, reply.text)
    return open_terms(task.case, task.index, events, len(events))


def _terms(scored: Scored, *, diversity: float, coherence: float) -> dict[str, float]:
    """Sharpness is the spherical score: it pays for mass gathered on what happened, not for mass gathered anywhere."""
    sharpness = scored.probability and scored.probability / math.hypot(scored.probability, *scored.others)
    terms = {
        "calibration": 1 - scored.brier / 2,
        "sharpness": sharpness,
        "diversity": diversity,
        "coherence": coherence,
    }
    return {"reward": sum(WEIGHTS[name] * value for name, value in terms.items()), **terms}


def _sound(events: list[str], known: list[str], context: str, hits: set[str]) -> list[bool]:
    """Whether each event is about the story, definite, news, and free of stammering."""
    story = [*known, context] if context else known
    likeness = cosines([(event, told) for event in events for told in story])
    return [
        (event in hits or max(likeness[place * len(story) : (place + 1) * len(story)]) >= RELEVANT)
        and (event in hits or not is_catch_all(event))
        and not any(stems(event) <= stems(told) for told in story)
        and max(Counter(content_words(event)).values(), default=0) < 3
        and len(wording(event).split()) > 1
        for place, event in enumerate(events)
    ]
