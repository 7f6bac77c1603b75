"""Make chains of events from a timeline. Each outcome has the date of a passage, and cites it."""

from collections.abc import Iterator, Sequence
from datetime import date
from itertools import pairwise

import numpy as np

from branchwork_resources.models.client import Models
from psychohistory_assets.cases.case import Citation, Outcome, Seed
from psychohistory_assets.cases.factory.headlines import headlines
from psychohistory_assets.cases.timelines import Passage
from psychohistory_assets.forecasting.replies import Replies

RELATED, RETOLD = 0.2, 0.92
"""A later passage can be an outcome of a seed if their cosine lies between these."""


def timeline_chains(
    models: Models, replies: Replies, passages: Sequence[Passage], count: int, depth: int
) -> Iterator[tuple[Seed, list[Outcome]]]:
    """Cut a timeline into at most `count` stretches, and yield a seed and its outcomes from each.

    The seed is the stretch's first passage: its first sentence gives the event, and the rest is the context.
    """
    count = max(min(count, len(passages) // (depth + 1)), 1)
    edges = [len(passages) * part // count for part in range(count + 1)]
    stretches = [passages[start:end] for start, end in pairwise(edges)]
    chains = [[first, *_following(models, first, later, depth)] for first, *later in stretches]
    events = iter(headlines(models, replies, [passage for chain in chains for passage in chain]))
    for first, *later in chains:
        seed = Seed(event=next(events), date=first.date, context=first.text.removeprefix(first.lead).strip())
        cited = [(passage.date, Citation(source=passage.source, passage=passage.text)) for passage in later]
        yield seed, [Outcome(event=next(events), date=day, citation=citation) for day, citation in cited]


def _following(models: Models, first: Passage, others: Sequence[Passage], depth: int) -> list[Passage]:
    """Return the later passages that are most similar to `first`, at most one a day, in order of date."""
    later = [passage for passage in others if passage.date > first.date]
    vectors = models.embedder().embed([first.text, *(passage.lead for passage in later)])
    cosines = vectors[1:] @ vectors[0]
    by_day: dict[date, Passage] = {}
    for index in np.argsort(-cosines):
        if RELATED <= cosines[index] < RETOLD:
            by_day.setdefault(later[index].date, later[index])
    return sorted(list(by_day.values())[:depth], key=lambda passage: passage.date)
