"""Prompts that ask a model to write out its chances, in training and in use alike.

In the open form the model writes its own events. In the closed form it is given candidates, one of which happened. It
sees only the seed, its notes and the earlier outcomes.
"""

import string
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from branchwork_resources.digest import digest
from branchwork_resources.models.language import Field, Form, Message, Request, Sampling
from branchwork_resources.models.language.pattern import chars, one_of, optional, repeat, sequence
from psychohistory_assets.cases.case import LONGEST_CONTEXT, YES_NO, Case, Seed

MOST_WORDS = 24
TOKENS_PER_EVENT = 150

_LETTERS = repeat(chars(r'^\t\r\n .!?*<>#{}|`"'), 1, 24)
_WORD = one_of(sequence(_LETTERS, repeat(sequence(".", _LETTERS), 0, 2)), repeat(sequence(chars("A-Z"), "."), 2, 3))
_FIRST_WORD = one_of(sequence(chars("A-Z"), optional(_LETTERS)), repeat(sequence(chars("A-Z"), "."), 2, 3))
HEADLINE = sequence(_FIRST_WORD, repeat(sequence(" ", _WORD), 1, MOST_WORDS - 1), optional("."))
"""One sentence that starts with a capital. A full stop that is not inside a word or an abbreviation ends it."""
_CHANCE = sequence(chars("1-9"), optional(chars("0-9")), "%")


def ask_open(seed: Seed, path: Sequence[str], branches: int) -> Request:
    """Return the request for events that may follow `path`, each with its chance."""
    task = f"List {branches} different events that could happen next, as short headlines, each with its chance."
    fields = [
        field
        for number in range(1, branches + 1)
        for field in (Field(f"Event {number}", HEADLINE), Field(f"Chance {number}", _CHANCE))
    ]
    sampling = Sampling(temperature=0.7, max_tokens=TOKENS_PER_EVENT * branches, copy_penalty=1)
    return Request(_messages(_story("chain", seed, path), task), sampling, Form(tuple(fields)))


def write_open(events: Sequence[tuple[str, float]]) -> str:
    """Format events and their chances as the reply that `ask_open` expects, for use as a training example."""
    return "".join(
        f"Event {number}: {event}\nChance {number}: {_percent(chance)}\n"
        for number, (event, chance) in enumerate(events, 1)
    )


def read_open(request: Request, text: str) -> list[tuple[str, float]]:
    """Return the events in a reply to `ask_open`, with their chances as stated."""
    values = _values(request, text)
    return [(headline(event), _chance(chance)) for event, chance in zip(values[::2], values[1::2], strict=True)]


def headline(written: str) -> str:
    """Tidy an event that a model wrote, by collapsing its whitespace and removing its final full stop."""
    text = " ".join(written.split())
    return text if text[-3:-2] == "." else text.rstrip(".")


def was_cut_off(event: str) -> bool:
    """Return whether a headline reached the limit of words, which means that it was cut off."""
    return len(event.split()) >= MOST_WORDS


@dataclass(frozen=True)
class ClosedQuestion:
    """A request for the chance of each of some given candidates."""

    request: Request
    candidates: tuple[str, ...]

    def write(self, chances: Sequence[float]) -> str:
        """Format these chances as the reply to the request, for use as a training example."""
        assert self.request.form
        fields = self.request.form.fields
        return "".join(f"{field.label}: {_percent(chance)}\n" for field, chance in zip(fields, chances, strict=True))

    def read(self, text: str) -> dict[str, float]:
        """Parse a reply into the chance of each candidate."""
        return dict(zip(self.candidates, map(_chance, _values(self.request, text)), strict=True))


def ask_closed(case: Case, index: int, seed: int) -> ClosedQuestion:
    """Ask for the chance of each candidate for the outcome at `index`."""
    listed = candidates(case, index, seed)
    return _ask_among(_story("chain", case.seed, case.before(index)), "One of these happens next.", listed)


def ask_question(seed: Seed, options: tuple[str, ...]) -> ClosedQuestion:
    """Ask for the chance of each answer to a question."""
    story = _story("question", seed, ())
    if options == YES_NO:
        return _closed(_messages(story, "Give the chance of each answer."), options, options)
    return _ask_among(story, "One of these is the answer.", options)


def _ask_among(story: str, opening: str, listed: tuple[str, ...]) -> ClosedQuestion:
    """Build a multiple-choice question that asks for the chance of each listed event."""
    labels = string.ascii_uppercase[: len(listed)]
    menu = "".join(f"{label}. {event}\n" for label, event in zip(labels, listed, strict=True))
    return _closed(_messages(story, f"{opening}\n{menu}Give the chance of each."), labels, listed)


def _closed(messages: list[Message], labels: Sequence[str], listed: tuple[str, ...]) -> ClosedQuestion:
    """Build a multiple-choice question whose reply must give a percentage for each label."""
    form = Form(tuple(Field(label, _CHANCE) for label in labels))
    return ClosedQuestion(Request(messages, Sampling(temperature=0, max_tokens=32 * len(labels)), form), listed)


def candidates(case: Case, index: int, seed: int) -> tuple[str, ...]:
    """Return an outcome and its alternatives, ordered by a hash so that the order cannot reveal the true one."""
    outcome = case.outcomes[index]
    return tuple(sorted([outcome.event, *outcome.alternatives], key=lambda e: digest(seed, case.seed.event, index, e)))


def _story(kind: str, seed: Seed, path: Sequence[str]) -> str:
    """Write what the model is told before its task: the notes, the seed and the events that have followed so far."""
    most = LONGEST_CONTEXT[kind]
    lines = [
        *(("Note", note) for note in seed.notes),
        ("Date", seed.date),
        ("Event" if kind == "chain" else "Question", seed.event),
        ("Background", textwrap.shorten(seed.context[: 2 * most], most, placeholder=" ...")),
        *(("Then", event) for event in path),
    ]
    return "".join(f"{name}: {value}\n" for name, value in lines if value)


def _messages(story: str, task: str) -> list[Message]:
    """Return the chat messages that give the model a story and a forecasting task."""
    return [{"role": "system", "content": "You forecast the news."}, {"role": "user", "content": f"{story}\n{task}"}]


def _values(request: Request, text: str) -> list[str]:
    """Return the value of each field in a reply, in the order in which the request asked for them."""
    assert request.form
    found = request.form.read(text)
    return [found[field.label] for field in request.form.fields]


def _percent(chance: float) -> str:
    """Write a probability as a whole percentage from 1% to 99%."""
    return f"{min(max(round(chance * 100), 1), 99)}%"


def _chance(written: str) -> float:
    """Read a percentage such as `35%` as a probability."""
    return int(written.removesuffix("%")) / 100
