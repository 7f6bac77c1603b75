"""A finished checkpoint: a standard PEFT or transformers folder, with a record and a model card."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.pretrained import folder_digest

RECORD = "training.json"
FORMAT_VERSION = 1
Stage = Literal["sft", "grpo"]


def served_name(folder_name: str, data: Mapping[str, Any]) -> str:
    """Return the name to serve a merged checkpoint under, given the `data` of its record.

    A server shows nothing of a model but its name, so the name says that it was trained, and on which prompts.
    """
    slug = re.sub(r"[^a-z0-9]+", "-", folder_name.lower()).strip("-") or "writer"
    return f"branchwork-{slug}{'.strong' if data.get('strong_prompts') else ''}"


def data_in_name(name: str) -> dict[str, Any]:
    """Return what a `served_name` says of a checkpoint's `data`, or nothing for any other name.

    Ollama adds a tag to the name, such as `:latest`.
    """
    return {"strong_prompts": name.partition(":")[0].endswith(".strong")} if name.startswith("branchwork-") else {}


class Checkpoint(BaseModel):
    """Trained weights and their record. To use them, open `model` at `revision` and give `adapter` with each request.

    `parent` is the digest of the checkpoint that this one started from. `history` has the measures of each step.
    """

    model_config = ConfigDict(frozen=True)

    folder: Path = Field(exclude=True)
    format_version: int = FORMAT_VERSION
    stage: Stage
    digest: str
    base_model: str
    base_revision: str
    whole_model: bool
    parent: str | None
    data: dict[str, Any]
    settings: dict[str, Any]
    versions: dict[str, str]
    metrics: dict[str, float | int | None]
    history: list[dict[str, float]]

    @property
    def model(self) -> str:
        """The model to load: this folder if it holds a whole model, and otherwise the adapter's base model."""
        return str(self.folder) if self.whole_model else self.base_model

    @property
    def revision(self) -> str:
        """The checkpoint's hash if it is a whole model, and otherwise the revision of its base model."""
        return self.digest if self.whole_model else self.base_revision

    @property
    def adapter(self) -> str | None:
        """The folder of the LoRA adapter, or None if the checkpoint is a whole model."""
        return None if self.whole_model else str(self.folder)

    def curve(self, measure: str) -> list[tuple[float, float]]:
        """Return the (step, value) points of one measure over the training run."""
        return [(step["step"], step[measure]) for step in self.history if measure in step]

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Read the record of the checkpoint in a folder."""
        try:
            record = json.loads((folder / RECORD).read_text(encoding="utf-8"))
            if record["format_version"] > FORMAT_VERSION:
                raise BranchworkError(f"The checkpoint {folder} was written by a later release; upgrade Branchwork.")
            return cls(folder=folder, **record)
        except (OSError, ValueError, KeyError, TypeError, ValidationError):
            raise BranchworkError(f"{folder} has no readable {RECORD}; delete the folder and train again.") from None

    def verified(self) -> Self:
        """Return this checkpoint, or raise an error if its weights have changed since it was trained."""
        if folder_digest(self.folder) != self.digest:
            raise BranchworkError(f"The weights in {self.folder} are missing or changed; delete it and train again.")
        return self

    def write(self, folder: Path) -> None:
        """Write the record and the model card into a folder."""
        (folder / RECORD).write_text(self.model_dump_json(indent=1), encoding="utf-8")
        (folder / "README.md").write_text(self._card(), encoding="utf-8")

    def _card(self) -> str:
        """Return the checkpoint's model card, in Markdown."""
        front = {
            "base_model": self.base_model,
            "library_name": "transformers" if self.whole_model else "peft",
            "pipeline_tag": "text-generation",
            "tags": ["branchwork", "trl", self.stage],
        }
        origin = {"base_model": self.base_model, "base_revision": self.base_revision, "digest": self.digest}
        sections = {
            "Origin": origin | ({"started_from": self.parent} if self.parent else {}),
            "Data": self.data,
            "Settings": self.settings,
            "Metrics": self.metrics,
            "Library versions": self.versions,
        }
        kind = "A whole fine-tuned model" if self.whole_model else "A LoRA adapter that needs only its base model"
        return "\n".join(
            [
                f"---\n{yaml.safe_dump(front)}---\n\n# {self.stage.upper()} checkpoint {self.digest}\n",
                f"{kind}, trained with Branchwork. `{RECORD}` holds this card as data, with every step's measures.\n",
                *(
                    f"## {title}\n\n```yaml\n{yaml.safe_dump(values, sort_keys=False)}```\n"
                    for title, values in sections.items()
                ),
            ]
        )
