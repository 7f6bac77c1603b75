"""What a world asks of the model in each mode, and the file that the replies make."""

import json
from abc import ABC, abstractmethod
from collections.abc import Container, Sequence

from branchwork_resources.digest import derive_seed
from branchwork_resources.models.language import LanguageModel, Message, Request, Sampling
from sweepweave_assets.configs import Config
from sweepweave_assets.generation.drafting import Draft, Step
from sweepweave_assets.generation.drafting.voice import STOCK_WORDS
from sweepweave_assets.generation.revision import Revision, step_of
from sweepweave_assets.generation.whole_file import unfenced, whole_file_messages

USUAL_SAMPLING = {"temperature": 0.6, "copy_penalty": 1.0, "avoid": STOCK_WORDS}
"""In draft mode. Hotter, a small model loses track of who did what, and without the penalty it repeats the scene."""
STORY_TOKENS, SCENE_TOKENS = 800, 120
"""The room that the longest step needs, which is the outline: for the premise, and for each scene's lines."""


def draft_sampling(asked: Sampling) -> Sampling:
    return asked.model_copy(update=USUAL_SAMPLING | asked.model_dump(exclude_unset=True))


def step_request(step: Step, sampling: Sampling, seed: int, adapter: str | None = None, candidate: str = "") -> Request:
    """The request for one step of the draft that has this seed. Its candidates differ only in their own seeds."""
    capped = sampling.model_copy(update={"max_tokens": min(sampling.max_tokens, step.tokens)})
    return Request(step.messages, capped, step.form, seed=derive_seed(seed, candidate or step.id), adapter=adapter)


class Mode(ABC):
    """One world being written. `replies` holds the text of each step that has been answered, and `failed` the rest."""

    name: str

    def __init__(self, config: Config, background: str, rewrites: int = 0) -> None:
        self.config, self.background = config, background
        self.replies: dict[str, str] = {}
        self.failed: set[str] = set()

    @classmethod
    def sampling(cls, asked: Sampling, model: LanguageModel) -> Sampling:
        """The settings that will really apply."""
        return asked if model.penalises_copying else asked.model_copy(update={"copy_penalty": 0.0, "avoid": None})

    @abstractmethod
    def opening(self) -> Sequence[Message]:
        """The first prompt, which depends on no reply."""

    @abstractmethod
    def misfit(self, model: LanguageModel, sampling: Sampling) -> str | None:
        """Why the model has no room to write this world, if it has none."""

    @abstractmethod
    def pending(
        self, model: LanguageModel, sampling: Sampling, adapter: str | None, asked: Container[str]
    ) -> dict[str, Request]:
        """The steps that can be asked now, less those that have been."""

    @abstractmethod
    def order(self) -> Sequence[str]:
        """Every step there may be, each after those that it depends on."""

    @abstractmethod
    def world(self, unfinished: dict[str, str]) -> str | None:
        """The file's text. `unfinished` is what came back from the steps that failed."""

    def notes(self, step: str) -> dict[str, object]:
        """More columns for the step's turn."""
        return {}

    def done(self) -> float:
        """The share of the world that is written."""
        return len(self.replies) / len(self.order())

    def lacks(self, step: str) -> bool:
        """Whether nothing makes up for this step's failure."""
        return True

    def _opening_tokens(self, model: LanguageModel) -> int:
        """With room for the chat template's own tokens."""
        return sum(model.count_tokens(message["content"]) + 16 for message in self.opening())


class DraftMode(Mode):
    name = "draft"

    def __init__(self, config: Config, background: str, rewrites: int = 0) -> None:
        super().__init__(config, background, rewrites)
        self._draft = Draft(config, background)
        self._revision, self._steps = Revision(self._draft, rewrites), len(self._draft.order())

    @classmethod
    def sampling(cls, asked: Sampling, model: LanguageModel) -> Sampling:
        return super().sampling(draft_sampling(asked), model)

    def opening(self) -> Sequence[Message]:
        return self._draft.steps()[0].messages

    def misfit(self, model: LanguageModel, sampling: Sampling) -> str | None:
        needed = self._opening_tokens(model) + STORY_TOKENS + SCENE_TOKENS * self.config.encounters
        if model.context_length and needed > model.context_length:
            return (
                f"a step may need {needed:,} tokens and the model's context holds {model.context_length:,}; "
                "lower the research budget or the encounters, or give the model a longer context"
            )
        return None

    def pending(
        self, model: LanguageModel, sampling: Sampling, adapter: str | None, asked: Container[str]
    ) -> dict[str, Request]:
        wanted = self._revision.pending(self.replies, self.failed)
        new = [name for name in wanted if name not in asked]
        return {name: step_request(wanted[name], sampling, self.config.seed, adapter, name) for name in new}

    def order(self) -> Sequence[str]:
        return [name for step_id in self._draft.order() for name in self._revision.candidates(step_id)]

    def done(self) -> float:
        return len(self._draft.replies) / self._steps

    def lacks(self, step: str) -> bool:
        return step_of(step) not in self._draft.replies

    def world(self, unfinished: dict[str, str]) -> str | None:
        return None if unfinished else json.dumps(self._draft.compile(), ensure_ascii=False, separators=(",", ":"))

    def notes(self, step: str) -> dict[str, object]:
        appraisal = self._revision.appraisals.get(step)
        marks = {"mark": appraisal.mark, "flaws": list(appraisal.flaws)} if appraisal else {}
        return {"chosen": self._revision.chosen.get(step_of(step)) == step, **marks}


class JsonMode(Mode):
    name = "json"
    STEP = "file"

    def opening(self) -> Sequence[Message]:
        return whole_file_messages(self.config, self.background)

    def misfit(self, model: LanguageModel, sampling: Sampling) -> str | None:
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
        if self.STEP in asked:
            return {}
        capped = sampling.model_copy(update={"max_tokens": self._room(model, sampling)})
        return {self.STEP: Request(self.opening(), capped, seed=self.config.seed, adapter=adapter)}

    def order(self) -> Sequence[str]:
        return [self.STEP]

    def world(self, unfinished: dict[str, str]) -> str | None:
        return unfenced((self.replies | unfinished)[self.STEP]) or None

    def _room(self, model: LanguageModel, sampling: Sampling) -> int:
        if model.context_length is None:
            return sampling.max_tokens
        return max(0, min(sampling.max_tokens, model.context_length - self._opening_tokens(model)))


MODES: dict[str, type[Mode]] = {mode.name: mode for mode in (DraftMode, JsonMode)}
