"""Writes many worlds at once, keeping the writer's and the scorer's queues full."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple, Self

from branchwork_resources.digest import derive_seed
from branchwork_resources.models.language import LanguageModel, Reply, Request, Sampling
from branchwork_resources.models.replies import Answer, ReplyCache, Window, reply_key
from branchwork_resources.progress import Progress, log, written_tokens
from branchwork_resources.training.checkpoint import RECORD, Checkpoint, data_in_name
from sweepweave_assets.batch.rules import Rules
from sweepweave_assets.configs import Config
from sweepweave_assets.generation.appraisal import Appraisal, appraise
from sweepweave_assets.generation.modes import MODES, Mode
from sweepweave_assets.scoring.scorer import Scorer
from sweepweave_assets.story import Story, example
from sweepweave_assets.story.graph import is_strong
from sweepweave_assets.story.versions import STEPS_FORMAT

QUEUED = 1.5
"""Requests under way for each of the model's slots. Few worlds are open at a time, so their prefixes stay cached."""


@dataclass(frozen=True)
class Author:
    """The writer: a model, and for a checkpoint its `adapter` folder and the digest of its files, `weights`.

    Each `edition` of a batch after the first samples with its own seeds, so that replacing worlds gives new ones.
    """

    model: LanguageModel
    adapter: str | None = None
    weights: str | None = None
    edition: int = 1

    @property
    def is_trained(self) -> bool:
        """Whether the writer is a checkpoint."""
        return bool(self.weights or self._training_data)

    @property
    def is_strong(self) -> bool:
        """Whether the writer gets the prompts for a large model, with which it plans the story's graph itself.

        A checkpoint must be asked in the way that it was trained, so it gets them only if its teacher did.
        """
        return self._training_data.get("strong_prompts", False) if self.is_trained else is_strong(self.model.name)

    @property
    def is_outdated(self) -> bool:
        """Whether this is one of our checkpoints, and was trained on the steps of an earlier release."""
        return self._training_data.get("steps_format", STEPS_FORMAT) < STEPS_FORMAT

    @cached_property
    def _training_data(self) -> dict[str, Any]:
        """What a checkpoint's record, or else the name that it is served under, says of its training data."""
        folder = Path(self.adapter or self.model.name).expanduser()
        if (folder / RECORD).is_file():
            return {"steps_format": 1} | Checkpoint.read(folder).data
        return data_in_name(self.model.name)

    def key(self, request: Request) -> str:
        """Return the key under which this writer's reply to a request is saved in the journal."""
        return reply_key(self.model, request, self.weights)

    def suited(self, request: Request) -> Request:
        """Adapt a request to this writer: a checkpoint is shown no example, and a later edition gets another seed."""
        messages = example.left_out(request.messages) if self.is_trained else request.messages
        seed = derive_seed(request.seed, self.edition) if self.edition > 1 else request.seed
        return replace(request, messages=messages, seed=seed)


@dataclass
class Turn:
    """One request made for a world, and its answer once that has come."""

    key: str
    request: Request
    answer: Answer | None = None


class Written(NamedTuple):
    """The result of writing a world: its status, any error, the file's text and the story behind it."""

    status: str
    error: str | None
    world: str | None
    story: Story | None = None


@dataclass
class Work:
    """A world that is being written. One that is `too_long` for the model is never sent to it."""

    prompt_id: str
    mode: Mode
    sampling: Sampling
    too_long: str | None = None
    turns: dict[str, Turn] = field(default_factory=dict)
    scored: set[str] = field(default_factory=set)
    waiting: int = 0
    reported: float = 0

    @classmethod
    def of(cls, mode: Mode, model: LanguageModel, asked: Sampling, prompt_id: str = "") -> Self:
        """Start a world, with the mode's sampling defaults and a check that it fits the model's context."""
        sampling = mode.sampling(asked)
        return cls(prompt_id, mode, sampling, mode.too_long(model, sampling))

    def replies(self) -> dict[str, Reply]:
        """Return the replies, in an order that does not depend on timing."""
        answers = {step: self.turns[step].answer for step in self.mode.order() if step in self.turns}
        return {step: answer.reply for step, answer in answers.items() if answer}

    def outcome(self) -> Written:
        """Return the finished world, or the status and error of the first step that failed."""
        if self.too_long:
            return Written("error", self.too_long, None)
        failed = {step: reply for step, reply in self.replies().items() if not reply.ok and self.mode.lacks(step)}
        world = self.mode.world({step: reply.text for step, reply in failed.items()})
        for step, reply in failed.items():
            return Written(reply.status, f"{reply.error} (step {step})", world)
        return Written("ok", None, world, self.mode.story())


class Driver:
    """Writes worlds concurrently, and never waits for any one request.

    Replies are saved to `journal` and reused from it, if one is given. A `scorer` is needed only for rewriting.
    """

    def __init__(
        self,
        author: Author,
        progress: Progress,
        journal: ReplyCache | None = None,
        run_id: str = "",
        scorer: Scorer | None = None,
    ) -> None:
        self._author, self._progress, self._scorer = author, progress, scorer
        if author.is_outdated:
            log.warning(
                "This checkpoint learnt the steps of an earlier release; train it again on newly written worlds."
            )
        self._window: Window[tuple[Work, str]] = Window(QUEUED * author.model.concurrency, journal, run_id)

    def write(self, works: Iterable[Work]) -> Iterator[Work]:
        """Write these worlds concurrently, and yield each one when it is finished or can go no further.

        A step that fails stops only the steps that depend on it.
        """
        remaining = iter(works)
        with self._window:
            while True:
                work = next(remaining, None) if self._window.has_room else None
                if work is None and not self._window:
                    return
                if work and self._author.is_strong:
                    work.mode.give_room()
                work = work or self._receive()
                self._advance(work)
                self._report(work)
                if not work.waiting:
                    yield work

    def _advance(self, work: Work) -> None:
        """Send every request and scoring that a world is now ready for."""
        if work.too_long:
            return
        author = self._author
        for step, asked in work.mode.pending(author.model, work.sampling, author.adapter, work.turns).items():
            request = author.suited(asked)
            turn = work.turns[step] = Turn(author.key(request), request)
            self._window.ask((work, step), partial(author.model.submit, request), turn.key)
            work.waiting += 1
        for step, reply in work.mode.to_score(work.scored).items():
            assert self._scorer, "rewriting needs a scorer"
            # The window waits for an appraisal as it does for a reply, and with no key it stores nothing.
            submit: Any = partial(appraise, self._scorer, reply, work.mode.config)
            self._window.ask((work, step), submit)
            work.scored.add(step)
            work.waiting += 1

    def _receive(self) -> Work:
        """Wait for the next reply or score, record it in its world, and return that world."""
        (work, step), answer = self._window.receive()
        work.waiting -= 1
        if isinstance(answer.reply, Appraisal):
            work.mode.appraisals[step] = answer.reply
            return work
        work.turns[step].answer = answer
        if answer.fresh:
            written_tokens.update(prompt=answer.reply.prompt_tokens, decoded=answer.reply.decoded_tokens)
        if answer.reply.ok:
            work.mode.replies[step] = answer.reply.text
        else:
            work.mode.failed.add(step)
        return work

    def _report(self, work: Work) -> None:
        """Advance the progress bar by the share of a world that was written since the last report."""
        share = work.mode.done() if work.waiting else 1
        self._progress.advance(share - work.reported)
        work.reported = share


def write_world(
    config: Config,
    author: Author,
    sampling: Sampling | None = None,
    *,
    mode: str = "draft",
    background: str = "",
    rules: Rules | None = None,
    rewrites: int = 0,
    scorer: Scorer | None = None,
) -> Written:
    """Write one world, and store nothing. A world that fails is returned with its `status` and `error`."""
    work = Work.of(MODES[mode](config, background, rewrites, rules), author.model, sampling or Sampling())
    [written] = Driver(author, Progress("Writing a world", 1), scorer=scorer).write([work])
    return written.outcome()
