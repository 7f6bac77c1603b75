"""The two modes of writing a world: `draft` asks for one step at a time, and `json` for the whole file at once."""

import json
from abc import ABC, abstractmethod
from collections.abc import Container, Sequence

from branchwork_resources.digest import derive_seed, digest
from branchwork_resources.models.language import LanguageModel, Message, Request, Sampling
from sweepweave_assets.batch.rules import Rules
from sweepweave_assets.configs import Config
from sweepweave_assets.generation.appraisal import Appraisal, Candidate, candidate
from sweepweave_assets.generation.revision import Revision, step_of
from sweepweave_assets.generation.whole_file import unfenced, whole_file_messages
from sweepweave_assets.story import Draft, Step, Story, compile_story
from sweepweave_assets.story.prose import as_sentence
from sweepweave_assets.story.versions import SPECIMEN, compiler_version, prompt_version

USUAL_SAMPLING = {"temperature": 0.4, "top_p": 0.9}
"""The defaults in draft mode. At a higher temperature a small model loses track of who did what."""
STEP_TOKENS = {"light": 2000, "full": 3000}
"""The room that a late scene needs beyond the first prompt: for the story so far, and for its own reply."""


def writer_version() -> str:
    """Return a version that changes when a world's prompts, its sampling or its compiled file would."""
    asked = prompt_version(), USUAL_SAMPLING, whole_file_messages(SPECIMEN, ""), Rules().instructions()
    return f"{digest(asked, length=8)}-{compiler_version()}"


def rules_text(rules: Rules, config: Config) -> str:
    """Return a batch's audience, `forbid` and `criteria` as the sentences that its writer is given."""
    return " ".join(map(as_sentence, rules.for_config(config).instructions()))


def draft_sampling(asked: Sampling) -> Sampling:
    """Return a batch's sampling settings, with draft mode's defaults for those that it leaves unset."""
    return asked.model_copy(update=USUAL_SAMPLING | asked.model_dump(exclude_unset=True))


def step_request(step: Step, sampling: Sampling, seed: int, adapter: str | None = None, name: str = "") -> Request:
    """Return the request for one step of a world. A retry passes its own `name`, and so gets another seed."""
    capped = sampling.model_copy(update={"max_tokens": min(sampling.max_tokens, step.tokens)})
    form = None if step.schema else step.form
    return Request(step.messages, capped, form, step.schema, seed=derive_seed(seed, name or step.id), adapter=adapter)


def world_text(story: Story) -> str:
    """Compile a story to the text of its world file."""
    return json.dumps(compile_story(story), ensure_ascii=False, separators=(",", ":"))


class Mode(ABC):
    """One world being written: the requests that it needs, and the file that their replies make.

    Every prompt states the batch's `rules`.

    The driver puts each whole reply in `replies` and each score in `appraisals`, and names the others in `failed`.
    """

    name: str

    def __init__(self, config: Config, background: str, rewrites: int = 0, rules: Rules | None = None) -> None:
        self.config, self.background, self.rewrites = config, background, rewrites
        self.rules = rules_text(rules or Rules(), config)
        self.appraisals: dict[str, Appraisal] = {}
        self.replies: dict[str, str] = {}
        self.failed: set[str] = set()

    @classmethod
    def sampling(cls, asked: Sampling) -> Sampling:
        """Return a batch's sampling settings with this mode's defaults."""
        return asked

    @abstractmethod
    def opening(self) -> Sequence[Message]:
        """Return the first prompt, which depends on no reply."""

    @abstractmethod
    def too_long(self, model: LanguageModel, sampling: Sampling) -> str | None:
        """Say why the model has no room to write this world, if it has none."""

    @abstractmethod
    def pending(
        self, model: LanguageModel, sampling: Sampling, adapter: str | None, asked: Container[str]
    ) -> dict[str, Request]:
        """Return the requests that can be sent now, other than those already `asked`."""

    @abstractmethod
    def order(self) -> Sequence[str]:
        """Return the name of every request that there may be, each after those that it depends on."""

    @abstractmethod
    def world(self, unfinished: dict[str, str]) -> str | None:
        """Return the file's text. `unfinished` is what came back from the steps that failed."""

    def story(self) -> Story | None:
        """Return the story that the file is compiled from, if there is one."""
        return None

    def give_room(self) -> None:  # noqa: B027
        """Switch to the prompts for a strong writer. This is called before anything is asked."""

    def to_score(self, asked: Container[str]) -> dict[str, Candidate]:
        """Return the replies that need a score before the world can go on, other than those already `asked`."""
        return {}

    def notes(self, step: str) -> dict[str, object]:
        """Return further columns to store with a step's reply, such as its score."""
        return {}

    def done(self) -> float:
        """Return the share of the world that is written."""
        return len(self.replies) / len(self.order())

    def lacks(self, step: str) -> bool:
        """Return whether a failed request leaves the world incomplete, because no retry of it has succeeded."""
        return True

    def _opening_tokens(self, model: LanguageModel) -> int:
        """Count the first prompt's tokens, with room for those of the chat template."""
        return sum(model.count_tokens(message["content"]) + 16 for message in self.opening())


class DraftMode(Mode):
    name = "draft"

    def __init__(self, config: Config, background: str, rewrites: int = 0, rules: Rules | None = None) -> None:
        super().__init__(config, background, rewrites, rules)
        self._begin(strong=False)

    def give_room(self) -> None:
        """Start again with the prompts for a strong writer, which leave it more freedom."""
        self._begin(strong=True)

    def _begin(self, strong: bool) -> None:
        """Start an empty draft, with the prompts for a strong writer or for a small one."""
        self._draft = Draft(self.config, self.background, rules=self.rules, strong=strong)
        self._revision = Revision(self._draft, self.rewrites, self.appraisals)

    @classmethod
    def sampling(cls, asked: Sampling) -> Sampling:
        """Return a batch's sampling settings with this mode's defaults."""
        return draft_sampling(asked)

    def opening(self) -> Sequence[Message]:
        """Return the prompt of the first step, which asks for the premise."""
        return self._draft.steps()[0].messages

    def too_long(self, model: LanguageModel, sampling: Sampling) -> str | None:
        """Say why a step might not fit in the model's context, or return None if it will."""
        needed = self._opening_tokens(model) + STEP_TOKENS[self.config.density or "light"]
        if model.context_length and needed > model.context_length:
            return (
                f"a step may need {needed:,} tokens and the model's context holds {model.context_length:,}; "
                "lower the research budget, or give the model a longer context"
            )
        return None

    def pending(
        self, model: LanguageModel, sampling: Sampling, adapter: str | None, asked: Container[str]
    ) -> dict[str, Request]:
        """Return the requests for the steps that can be written now, other than those already `asked`."""
        wanted = self._revision.pending(self.replies, self.failed)
        new = [name for name in wanted if name not in asked]
        return {name: step_request(wanted[name], sampling, self.config.seed, adapter, name) for name in new}

    def to_score(self, asked: Container[str]) -> dict[str, Candidate]:
        """Return the replies that are waiting for a score, other than those already `asked`."""
        new = [name for name in self._revision.unscored(self.replies) if name not in asked]
        return {name: candidate(self._draft.step(step_of(name)), self.replies[name]) for name in new}

    def order(self) -> Sequence[str]:
        """Return the name of every attempt at every step, each after those that it depends on."""
        return [name for step_id in self._draft.order() for name in self._revision.candidates(step_id)]

    def done(self) -> float:
        """Return the share of the world that is written, from 0 to 1."""
        return min(1, len(self._draft.replies) / (self.config.encounters + 2))

    def lacks(self, step: str) -> bool:
        """Return whether no attempt at this step has yet been accepted into the draft."""
        return step_of(step) not in self._draft.replies

    def world(self, unfinished: dict[str, str]) -> str | None:
        """Return the compiled world file's text, or None if any step failed."""
        return None if unfinished else world_text(self._draft.story)

    def story(self) -> Story | None:
        """Return the story as it has been drafted so far."""
        return self._draft.story

    def notes(self, step: str) -> dict[str, object]:
        """Return the columns to store with a reply: whether it was chosen, and its score and flaws if it has any."""
        appraisal = self.appraisals.get(step)
        scored = {"mark": appraisal.score, "flaws": list(appraisal.flaws)} if appraisal else {}
        return {"chosen": self._revision.chosen.get(step_of(step)) == step, **scored}


class JsonMode(Mode):
    name = "json"
    STEP = "file"

    def opening(self) -> Sequence[Message]:
        """Return the prompt that asks for the whole file."""
        return whole_file_messages(self.config, self.background, self.rules)

    def too_long(self, model: LanguageModel, sampling: Sampling) -> str | None:
        """Say why the file would not fit in the model's reply, or return None if it will."""
        needed, room = self.config.estimated_tokens, self._room(model, sampling)
        if needed > room:
            return (
                f"the file needs about {needed:,} tokens and the model's context and max_tokens leave {room:,}; "
                "ask for fewer encounters or use draft mode"
            )
        return None

    def pending(
        self, model: LanguageModel, sampling: Sampling, adapter: str | None, asked: Container[str]
    ) -> dict[str, Request]:
        """Return the one request for the whole file, unless it has already been `asked`."""
        if self.STEP in asked:
            return {}
        capped = sampling.model_copy(update={"max_tokens": self._room(model, sampling)})
        return {self.STEP: Request(self.opening(), capped, seed=self.config.seed, adapter=adapter)}

    def order(self) -> Sequence[str]:
        """Return the name of this mode's only request, in a list."""
        return [self.STEP]

    def world(self, unfinished: dict[str, str]) -> str | None:
        """Return the file's text from the reply, even an unfinished one, without any Markdown code fence."""
        return unfenced((self.replies | unfinished)[self.STEP]) or None

    def _room(self, model: LanguageModel, sampling: Sampling) -> int:
        """Return how many tokens the reply can have, given `max_tokens` and the model's context."""
        if model.context_length is None:
            return sampling.max_tokens
        return max(0, min(sampling.max_tokens, model.context_length - self._opening_tokens(model)))


MODES: dict[str, type[Mode]] = {mode.name: mode for mode in (DraftMode, JsonMode)}
