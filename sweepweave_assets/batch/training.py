"""The `training` section of a batch file, and the presets that fill it in."""

from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import BeforeValidator, Field

from branchwork_resources.batches.files import Spec, parse_spec
from branchwork_resources.training import GrpoSettings, SftSettings

PRESETS: dict[str, dict[str, Any]] = yaml.safe_load(Path(__file__).with_name("presets.yaml").read_bytes())


def _names(value: Any) -> Any:
    """Read a list of batch IDs, or one line of them with commas, and drop repeats."""
    names = value if isinstance(value, list | tuple) else str(value).split(",")
    return list(dict.fromkeys(name for given in names if given is not None and (name := str(given).strip())))


def _preset_name(value: Any) -> str:
    """Normalise a preset's name, so that `4 x H100` is `4xh100`."""
    return str(value).lower().replace(" ", "")


class Training(Spec):
    """How to train on a batch. `batches` are those to learn from, and `held_out` is a share of their worlds."""

    preset: Annotated[Literal["auto", "laptop", "24gb", "h100", "4xh100"], BeforeValidator(_preset_name)] = "auto"
    batches: Annotated[tuple[str, ...], BeforeValidator(_names)] = ()
    model: str | None = None
    revision: str | None = None
    processes: int = Field(default=1, gt=0, le=64)
    max_worlds: int | None = Field(default=None, ge=2)
    held_out: float = Field(default=0.1, gt=0, le=0.5)
    held_out_steps: int = Field(default=256, gt=0)
    least_mark: float = Field(default=0.5, ge=0, le=1)
    evaluation_worlds: int = Field(default=100, ge=2, le=10_000)
    evaluation_encounters: int | None = Field(default=None, ge=5, le=30)
    evaluate_teacher: bool = False
    teacher_worlds: int | None = Field(default=None, ge=2)
    scorer: Literal["batch", "quick"] = "batch"
    judge: str | None = None
    judging: Literal["in_process", "server"] = "in_process"
    sft: SftSettings = SftSettings()
    grpo: GrpoSettings = GrpoSettings()

    def over(self, preset: dict[str, Any]) -> "Training":
        """Return these settings with the preset's value for each key that the batch file leaves out."""
        said = self.model_dump(exclude_unset=True)
        stages = {stage: preset.get(stage, {}) | said.get(stage, {}) for stage in ("sft", "grpo")}
        if stages["sft"].get("method") == "full" and "learning_rate" not in said["sft"]:
            # A rate that suits an adapter would wreck the whole model.
            stages["sft"].pop("learning_rate", None)
        return parse_spec(Training, preset | said | stages, source="training")
