"""Build the dated chain of what followed each seed."""

from collections.abc import Sequence

import numpy as np

from branchwork_resources.models.client import Models
from psychohistory_assets.cases.case import Outcome, Seed, wording
from psychohistory_assets.cases.factory.brainstormer import Lead, ask_to_recall, recalled
from psychohistory_assets.cases.factory.headlines import headlines
from psychohistory_assets.cases.factory.sources import Passage
from psychohistory_assets.forecasting.replies import Replies

RELATED, RETOLD = 0.2, 0.92
"""A passage follows from a seed when their cosine lies between these."""


def from_passages(models: Models, replies: Replies, leads: Sequence[Lead], depth: int) -> list[list[Outcome]]:
    """Build each chain from its lead's later passages. An outcome has its passage's date, and cites it."""
    chains = [_following(models, lead, depth) for lead in leads]
    events = iter(headlines(models, replies, [passage for chain in chains for passage in chain]))
    return [[Outcome(event=next(events), date=p.date, citation=p.citation) for p in chain] for chain in chains]


def from_memory(replies: Replies, seeds: Sequence[Seed], depth: int) -> list[list[Outcome]]:
    """Build each chain from the model's memory. It ends where the model repeats itself or goes back in time."""
    chains = [[seed] for seed in seeds]
    for length in range(1, depth + 1):
        growing = [chain for chain in chains if len(chain) == length]
        stories = ["".join(f"{told.date}: {told.event}\n" for told in chain) for chain in growing]
        requests = [ask_to_recall(f"{story}\nName what happened next, with its later date.") for story in stories]
        for chain, step in zip(growing, map(recalled, replies.all(requests)), strict=True):
            if step and all(str(step.date) > str(t.date) and wording(step.event) != wording(t.event) for t in chain):
                chain.append(step)
    return [[Outcome(event=step.event, date=step.date) for step in chain[1:]] for chain in chains]


def _following(models: Models, lead: Lead, depth: int) -> list[Passage]:
    """Return the later passages that are closest to the seed, at most one a day, in order of date."""
    later = [passage for passage in lead.later if lead.seed.date and passage.date > lead.seed.date]
    vectors = models.embedder().embed([f"{lead.seed.event}. {lead.seed.context}", *(passage.lead for passage in later)])
    likeness = vectors[1:] @ vectors[0]
    by_day: dict[object, Passage] = {}
    for index in np.argsort(-likeness):
        if RELATED <= likeness[index] < RETOLD:
            by_day.setdefault(later[index].date, later[index])
    return sorted(list(by_day.values())[:depth], key=lambda passage: passage.date)
