"""The keys of a forecasting batch file, and their defaults."""

from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from branchwork_resources.batches.files import Spec, SpecPath
from branchwork_resources.batches.store import Batches
from branchwork_resources.models.client import Models
from branchwork_resources.training import GrpoSettings, SftSettings
from psychohistory_assets.cases.dates import read_date
from psychohistory_assets.forecasting.trees import BRANCHES, DEEPEST
from psychohistory_assets.tables import CASES

LAPTOP_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_RELEASED = {"HuggingFaceTB/SmolLM2-": date(2024, 11, 1)}
"""Release dates, which stand in for a knowledge cutoff where a model's makers give none."""


def _listed(value: Any) -> Any:
    """Wrap a single string in a list, so that a key may be given one value or several."""
    return [value] if isinstance(value, str) else value


class Factory(Spec):
    """Settings for making cases. `seeds` is the most cases that are made from each timeline or topic."""

    topics: Annotated[tuple[str, ...], BeforeValidator(_listed)] = ()
    seeds: int = Field(default=8, gt=0, le=1000)
    depth: int = Field(default=3, gt=0, le=DEEPEST)
    model: str | None = None


class Shares(Spec):
    """The shares of the cases that are held out for validation and for testing."""

    validation: float = Field(default=0.15, gt=0, lt=0.5)
    test: float = Field(default=0.25, gt=0, le=0.5)


class Sft(SftSettings):
    method: Literal["lora"] = "lora"
    rank: int = Field(default=64, gt=0, le=256)
    learning_rate: float = Field(default=3e-4, gt=0, lt=1)
    save_every: int = Field(default=20, gt=0)


class Grpo(GrpoSettings):
    rank: int = Field(default=4, gt=0, le=256)
    learning_rate: float = Field(default=5e-4, gt=0, lt=1)
    iterations: int = Field(default=20, gt=0, le=100_000)
    prompts: int = Field(default=4, gt=0, le=4096)
    group_size: int = Field(default=4, ge=4, le=8)
    accumulation: int = Field(default=2, gt=0)
    advantage: Literal["mean", "standardised"] = "mean"


QUESTION_DEFAULTS: dict[str, dict[str, Any]] = {
    "sft": {"rank": 16, "learning_rate": 1e-3, "epochs": 1, "batch_size": 8, "accumulation": 1, "save_every": 50},
    "grpo": {"learning_rate": 5e-5, "iterations": 8, "prompts": 16, "group_size": 8, "temperature": 1, "top_p": 1},
}
"""The defaults for a batch of questions alone. One yes or no teaches little, so a step needs many of them."""


class Batch(Spec):
    """The contents of a forecasting batch file: which cases to use, and which model to train and how."""

    cases: SpecPath | None = None
    sources: Annotated[tuple[SpecPath, ...], BeforeValidator(_listed)] = ()
    notes: SpecPath | None = None
    factory: Factory = Factory()
    seed: int = 0
    model: str | None = None
    revision: str | None = None
    knowledge_cutoff: Annotated[date, BeforeValidator(lambda written: read_date(written))] | None = None
    split: Shares = Shares()
    branches: int = Field(default=BRANCHES, ge=2, le=5)
    sft: Sft = Sft()
    grpo: Grpo = Grpo()
    held_out: int = Field(default=8, gt=0)
    processes: int = Field(default=1, gt=0)
    judge: str | None = None

    def student(self, models: Models) -> str:
        """Return the name of the model to train."""
        return self.model or models.settings.model or LAPTOP_MODEL

    def for_questions(self) -> "Batch":
        """Return the batch with `QUESTION_DEFAULTS` for the training settings that its file leaves out."""
        given = self.model_dump(mode="json", exclude_unset=True)
        stages = {stage: defaults | given.get(stage, {}) for stage, defaults in QUESTION_DEFAULTS.items()}
        return Batch.model_validate({"held_out": 32} | given | stages)

    def cutoff(self, model: str) -> date | None:
        """Return the last day that the model could know about, or None if that is unknown."""
        return self.knowledge_cutoff or next((day for name, day in _RELEASED.items() if model.startswith(name)), None)


class ForecastBatches(Batches[Batch]):
    """The definitions of forecasting batches."""

    pipeline, spec, built_in, first_table = "psychohistory", Batch, Path(__file__).parent / "batches", CASES
