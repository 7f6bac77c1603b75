"""Make chains of events from a model's memory. The model may invent them, and nothing checks that."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import date

from branchwork_resources.models.language import Field, Form, Request, Sampling
from branchwork_resources.models.language.pattern import chars, one_of, repeat, sequence
from psychohistory_assets.cases.case import Outcome, Seed, wording
from psychohistory_assets.forecasting.prompts import HEADLINE, TOKENS_PER_EVENT, headline, was_cut_off
from psychohistory_assets.forecasting.replies import Replies

_DIGIT = chars("0-9")
_DATE = sequence(
    sequence(one_of("19", "20"), repeat(_DIGIT, 2, 2), "-"),
    sequence(one_of(sequence("0", chars("1-9")), sequence("1", chars("0-2"))), "-"),
    one_of(sequence("0", chars("1-9")), sequence(chars("12"), _DIGIT), sequence("3", chars("01"))),
)
_DATED_EVENT = Form((Field("Event", HEADLINE), Field("Date", _DATE)))


def remembered_chains(replies: Replies, topic: str, count: int, depth: int) -> Iterator[tuple[Seed, list[Outcome]]]:
    """Ask the model for at most `count` events on a topic, and yield each with the events that followed it.

    A chain ends early where the model repeats itself or goes back in time.
    """
    task = f"Name one real event whose consequences were uncertain at the time, with its date. Topic: {topic}"
    seeds = map(read_dated_event, replies.all([_request(task, draw) for draw in range(count)]))
    chains = list({wording(seed.event): [seed] for seed in seeds if seed}.values())
    for length in range(1, depth + 1):
        growing = [chain for chain in chains if len(chain) == length]
        stories = ["".join(f"{told.date}: {told.event}\n" for told in chain) for chain in growing]
        requests = [_request(f"{story}\nName what happened next, with its later date.") for story in stories]
        for chain, step in zip(growing, map(read_dated_event, replies.all(requests)), strict=True):
            if step and all(str(step.date) > str(t.date) and wording(step.event) != wording(t.event) for t in chain):
                chain.append(step)
    for seed, *later in chains:
        yield seed, [Outcome(event=step.event, date=step.date) for step in later]


def read_dated_event(reply: str) -> Seed | None:
    """Read an event and its date from a reply. Returns None if the event was cut off or the date is impossible."""
    values = _DATED_EVENT.read(reply)
    with suppress(ValueError):
        if (day := date.fromisoformat(values["Date"])) < date.today() and not was_cut_off(values["Event"]):
            return Seed(event=headline(values["Event"]), date=day)
    return None


def _request(task: str, draw: int = 0) -> Request:
    """Build a request for one dated event. `draw` is its random seed."""
    sampling = Sampling(max_tokens=TOKENS_PER_EVENT + 32)
    return Request([{"role": "user", "content": task}], sampling, _DATED_EVENT, seed=draw)
