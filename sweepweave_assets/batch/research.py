"""The `research` key of a batch file."""

from typing import Any

from pydantic import Field, model_validator

from branchwork_resources.batches.files import Spec, SpecPath


class Research(Spec):
    """A folder of texts for the prompts to draw on. `tokens` is the most that they may add to a prompt."""

    folder: SpecPath
    tokens: int = Field(default=400, ge=16, le=32_000)

    @model_validator(mode="before")
    @classmethod
    def _folder_alone(cls, data: Any) -> Any:
        """Read `research: PATH` as short for `research: {folder: PATH}`."""
        return {"folder": data} if isinstance(data, str) else data
