"""Keeping a model busy with the steps of many worlds at once."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple, Self

from branchwork_resources.models.language import LanguageModel, Reply, Request, Sampling
from branchwork_resources.models.replies import Answer, ReplyCache, Window, reply_key
from branchwork_resources.progress import Progress
from sweepweave_assets.generation.drafting import example
from sweepweave_assets.generation.modes import Mode

QUEUED = 1.5
"""Requests under way for each of the model's slots. Few worlds are open at a time, so their prefixes stay cached."""


@dataclass(frozen=True)
class Author:
    """Who writes, and how. A checkpoint's `weights` is the digest of its files."""

    model: LanguageModel
    adapter: str | None = None
    weights: str | None = None

    def key(self, request: Request) -> str:
        return reply_key(self.model, request, self.weights)

    def suited(self, request: Request) -> Request:
        return replace(request, messages=example.left_out(request.messages)) if self.weights else request


@dataclass
class Turn:
    """One step of a world."""

    key: str
    request: Request
    answer: Answer | None = None


class Written(NamedTuple):
    status: str
    error: str | None
    world: str | None


@dataclass
class Work:
    """A world on its way. One with a `misfit` is never put to the model."""

    prompt_id: str
    mode: Mode
    sampling: Sampling
    misfit: str | None = None
    turns: dict[str, Turn] = field(default_factory=dict)
    waiting: int = 0
    reported: float = 0

    @classmethod
    def of(cls, mode: Mode, model: LanguageModel, asked: Sampling, prompt_id: str = "") -> Self:
        sampling = mode.sampling(asked, model)
        return cls(prompt_id, mode, sampling, mode.misfit(model, sampling))

    def replies(self) -> dict[str, Reply]:
        """What came back, in an order that does not depend on timing."""
        answers = {step: self.turns[step].answer for step in self.mode.order() if step in self.turns}
        return {step: answer.reply for step, answer in answers.items() if answer}

    def outcome(self) -> Written:
        if self.misfit:
            return Written("error", self.misfit, None)
        failed = {step: reply for step, reply in self.replies().items() if not reply.ok and self.mode.lacks(step)}
        world = self.mode.world({step: reply.text for step, reply in failed.items()})
        for step, reply in failed.items():
            return Written(reply.status, f"{reply.error} (step {step})", world)
        return Written("ok", None, world)


class Driver:
    """With no journal, nothing is stored or reused."""

    def __init__(self, author: Author, progress: Progress, journal: ReplyCache | None = None, run_id: str = "") -> None:
        self._author, self._progress = author, progress
        self._window: Window[tuple[Work, str]] = Window(QUEUED * author.model.concurrency, journal, run_id)

    def write(self, works: Iterable[Work]) -> Iterator[Work]:
        """Yield each world once nothing more can be asked for it. A failed step stops only those that need it."""
        remaining = iter(works)
        with self._window:
            while True:
                work = next(remaining, None) if self._window.has_room else None
                if work is None and not self._window:
                    return
                work = work or self._receive()
                self._advance(work)
                self._report(work)
                if not work.waiting:
                    yield work

    def _advance(self, work: Work) -> None:
        if work.misfit:
            return
        author = self._author
        for step, asked in work.mode.pending(author.model, work.sampling, author.adapter, work.turns).items():
            request = author.suited(asked)
            turn = work.turns[step] = Turn(author.key(request), request)
            self._window.ask((work, step), partial(author.model.submit, request), turn.key)
            work.waiting += 1

    def _receive(self) -> Work:
        (work, step), answer = self._window.receive()
        work.turns[step].answer = answer
        work.waiting -= 1
        if answer.reply.ok:
            work.mode.replies[step] = answer.reply.text
        else:
            work.mode.failed.add(step)
        return work

    def _report(self, work: Work) -> None:
        share = work.mode.done() if work.waiting else 1
        self._progress.advance(share - work.reported)
        work.reported = share
