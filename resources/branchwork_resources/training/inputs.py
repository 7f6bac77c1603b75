"""The inputs of SFT and GRPO: examples, tasks, a reward and settings."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from pydantic import Field

from branchwork_resources.batches.files import Spec
from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.language import Reply, Request


@dataclass(frozen=True)
class Example:
    """A request as generation would make it, and the reply to learn. What its grammar forces carries no loss."""

    request: Request
    completion: str


class Task(Protocol):
    """Anything with a request. Its seed, temperature and top-p are replaced; the rest of it is kept."""

    @property
    def request(self) -> Request: ...


Reward = Callable[[Sequence[Any], Sequence[Reply]], Sequence[Mapping[str, float]]]
"""Given tasks and a reply to each, the measures of each reply. `reward` is trained on, and the others are logged.

Replies that were cut off are included, so that they can be marked down.
"""


class SftSettings(Spec):
    """The settings of SFT. A step learns from `batch_size` x `accumulation` examples in each process.

    The examples of a batch are neighbours, so that what their prompts share is computed once.
    """

    method: Literal["lora", "full"] = "lora"
    rank: int = Field(default=16, gt=0, le=256)
    learning_rate: float | None = Field(default=None, gt=0, lt=1)
    epochs: int = Field(default=2, gt=0)
    max_steps: int | None = Field(default=None, gt=0)
    batch_size: int = Field(default=1, gt=0)
    accumulation: int = Field(default=4, gt=0)
    max_length: int | None = Field(default=None, gt=0)
    save_every: int | None = Field(default=None, gt=0)
    seed: int = Field(default=0, ge=0, lt=2**31)

    @property
    def rate(self) -> float:
        """The learning rate that was set, or else the default for LoRA or for full fine-tuning."""
        return self.learning_rate or (3e-4 if self.method == "lora" else 2e-5)

    @property
    def steps_between_saves(self) -> int:
        """How often to save. A whole model and its optimiser are too large to write after every step."""
        return self.save_every or (1 if self.method == "lora" else 50)


class GrpoSettings(Spec):
    """GRPO's settings. An iteration samples `group_size` replies to each of `prompts` tasks, for `passes` updates.

    An update is accumulated over `accumulation` parts in each process. `advantage` is the reward less its group's
    mean: as it is (`mean`), or divided by the group's standard deviation (`standardised`).
    """

    rank: int = Field(default=8, gt=0, le=256)
    learning_rate: float = Field(default=1e-5, gt=0, lt=1)
    iterations: int = Field(default=100, gt=0, le=100_000)
    prompts: int = Field(default=16, gt=0, le=4096)
    group_size: int = Field(default=8, ge=2, le=256)
    accumulation: int = Field(default=4, gt=0)
    passes: int = Field(default=1, gt=0)
    kl: float = Field(default=0.05, ge=0)
    clip: float = Field(default=0.2, gt=0)
    advantage: Literal["mean", "standardised"] = "standardised"
    temperature: float = Field(default=0.8, gt=0, le=2)
    top_p: float = Field(default=0.95, gt=0, le=1)
    rollouts: Literal["in_process", "server"] = "in_process"
    seed: int = Field(default=0, ge=0, lt=2**31)

    def parts(self, processes: int) -> tuple[int, int]:
        """Return how many parts each process divides an update into, and how many replies each part has.

        The number of parts is `accumulation`, or the next number that divides the replies evenly.
        """
        replies, rest = divmod(self.prompts * self.group_size, processes)
        if rest:
            raise BranchworkError(f"GRPO cannot share its replies among {processes} processes; change `prompts`.")
        parts = next(count for count in range(min(self.accumulation, replies), replies + 1) if replies % count == 0)
        return parts, replies // parts
