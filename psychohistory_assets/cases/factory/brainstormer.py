"""Choose seeds, the events from which chains start."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from itertools import pairwise

from branchwork_resources.models.client import Models
from branchwork_resources.models.language import Field, Form, Request, Sampling
from branchwork_resources.models.language.pattern import chars, one_of, repeat, sequence
from psychohistory_assets.cases.case import Seed, wording
from psychohistory_assets.cases.factory.headlines import headlines
from psychohistory_assets.cases.factory.sources import Passage
from psychohistory_assets.forecasting.prompts import HEADLINE, TOKENS_PER_EVENT, headline, ran_on
from psychohistory_assets.forecasting.replies import Replies

_DIGIT = chars("0-9")
_DATE = sequence(
    sequence(one_of("19", "20"), repeat(_DIGIT, 2, 2), "-"),
    sequence(one_of(sequence("0", chars("1-9")), sequence("1", chars("0-2"))), "-"),
    one_of(sequence("0", chars("1-9")), sequence(chars("12"), _DIGIT), sequence("3", chars("01"))),
)
_RECALLED = Form((Field("Event", HEADLINE), Field("Date", _DATE)))


@dataclass(frozen=True)
class Lead:
    """A seed, and the later passages that its chain may draw on. No two leads share a passage."""

    seed: Seed
    later: Sequence[Passage]


def from_source(models: Models, replies: Replies, passages: Sequence[Passage], count: int, depth: int) -> list[Lead]:
    """Pick up to `count` seeds, spread over the source. A seed's context is the rest of its own passage."""
    count = max(min(count, len(passages) // (depth + 1)), 1)
    edges = [len(passages) * part // count for part in range(count + 1)]
    stretches = [passages[start:end] for start, end in pairwise(edges)]
    events = headlines(models, replies, [stretch[0] for stretch in stretches])
    return [
        Lead(Seed(event=event, date=first.date, context=first.text.removeprefix(first.lead).strip()), later)
        for event, (first, *later) in zip(events, stretches, strict=True)
    ]


def from_memory(replies: Replies, topic: str, count: int) -> list[Seed]:
    """Ask the model for seeds from its memory. It may invent them, and nothing checks that."""
    task = f"Name one real event whose consequences were uncertain at the time, with its date. Topic: {topic}"
    seeds = [recalled(text) for text in replies.all([ask_to_recall(task, draw) for draw in range(count)])]
    return list({wording(seed.event): seed for seed in seeds if seed}.values())


def ask_to_recall(task: str, draw: int = 0) -> Request:
    return Request(
        [{"role": "user", "content": task}], Sampling(max_tokens=TOKENS_PER_EVENT + 32), _RECALLED, seed=draw
    )


def recalled(text: str) -> Seed | None:
    """Read a recalled event. Returns None if it was cut off, or its day does not exist or has not come."""
    values = _RECALLED.read(text)
    with suppress(ValueError):
        if (day := date.fromisoformat(values["Date"])) < date.today() and not ran_on(values["Event"]):
            return Seed(event=headline(values["Event"]), date=day)
    return None
