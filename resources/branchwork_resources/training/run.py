"""What SFT and GRPO share: the folder of an unfinished run, its trainer's arguments, and its atomic finish."""

import json
import math
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from accelerate import DistributedType
from filelock import FileLock
from transformers import PrinterCallback, TrainingArguments
from trl.trainer import utils as trl_utils

from branchwork_resources.batches.files import Spec
from branchwork_resources.digest import digest
from branchwork_resources.errors import BranchworkError
from branchwork_resources.files import sync
from branchwork_resources.models.client import Models
from branchwork_resources.models.pretrained import Pretrained, folder_digest
from branchwork_resources.training import processes
from branchwork_resources.training.checkpoint import Checkpoint, Stage
from branchwork_resources.training.monitor import Monitor

ROUTINE_VERSIONS = {"sft": 2, "grpo": 2}
"""Raised when the same inputs would train different weights."""
LONG_BATCH = 2000
"""Past this many tokens at once, a CPU too recomputes activations rather than keep them."""


# Off a GPU, TRL projects every token onto the vocabulary and then masks the prompt's away, which is a third of a step.
# This switch makes it project only the tokens that carry loss, as on a GPU. Its kernels have a switch of their own.
trl_utils._use_triton = lambda device: True


class TrainerBase:
    """The changes that we make to both of TRL's trainers."""

    args: TrainingArguments
    model: Any

    def _fit_in_memory(self, tokens: int) -> None:
        """Turn gradient checkpointing on or off for a pass of this many tokens. On a GPU it is always on."""
        recompute = self.args.gradient_checkpointing or tokens > LONG_BATCH
        if torch.is_grad_enabled() and recompute != self.model.is_gradient_checkpointing:
            if recompute:
                self.model.gradient_checkpointing_enable({"use_reentrant": False})
            else:
                self.model.gradient_checkpointing_disable()

    def _send_telemetry(self) -> None:
        """Do nothing. TRL would report every run to Hugging Face."""

    def create_model_card(self, **_: Any) -> None:
        """Do nothing. A finished checkpoint gets our own model card."""


@dataclass(frozen=True)
class Run:
    """One run of SFT or GRPO. `content` is a digest of its examples, and `parent` of the checkpoint it starts from."""

    stage: Stage
    base: Pretrained
    settings: Spec
    data: Mapping[str, Any]
    content: str
    store: Path
    models: Models
    parent: str | None = None

    @cached_property
    def folder(self) -> Path:
        """The finished checkpoint's folder, which is named after a hash of everything that went into it."""
        inputs = self.base.name, self.base.revision, self.parent, self.content, dict(self.data), processes.count()
        settings = self.settings.model_dump(exclude={"save_every"})
        return self.store.resolve() / f"{self.stage}-{digest(ROUTINE_VERSIONS[self.stage], inputs, settings)}"

    @property
    def work(self) -> Path:
        """The folder that holds the run's files until it has finished."""
        return self.folder.with_name(f".{self.folder.name}.unfinished")

    @property
    def output(self) -> Path:
        """Where the weights are written, to be moved into place by `finish`."""
        return self.work / "output"

    @contextmanager
    def locked(self) -> Iterator[Checkpoint | None]:
        """Lock out other training runs with the same inputs, and yield their finished checkpoint if there is one."""
        self.store.mkdir(parents=True, exist_ok=True)
        with FileLock(self.work.with_suffix(".lock")) if processes.is_main() else nullcontext():
            processes.wait()
            yield Checkpoint.read(self.folder).verified() if self.folder.exists() else None

    def last_save(self) -> str | None:
        """Return the folder of the latest complete save to resume from, or None. A trainer writes its state last."""
        saves = sorted(self.work.glob("checkpoint-*"), key=lambda save: -int(save.name.partition("-")[2]))
        for save in saves:
            try:
                json.loads((save / "trainer_state.json").read_bytes())
            except (OSError, ValueError):
                continue
            return str(save)
        return None

    def arguments(self, kind: type[TrainingArguments], **options: Any) -> Any:
        """Build the trainer's arguments from `options` and from those that SFT and GRPO share."""
        if processes.count() > 1:
            options |= {"fsdp": True, "fsdp_config": {"version": 2}}
        arguments = kind(
            output_dir=str(self.work),
            use_cpu=self.models.device == "cpu",
            bf16=processes.use_bfloat16(self.models.settings),
            gradient_checkpointing=self.models.device != "cpu",
            save_total_limit=1,
            report_to="none",
            disable_tqdm=True,
            logging_nan_inf_filter=False,
            dataloader_pin_memory=False,
            **options,
        )
        # One process uses one GPU. Seeing more, transformers would turn to DataParallel, which TRL refuses.
        arguments._n_gpu = min(arguments.n_gpu, 1)
        if (device := torch.device(self.models.device)).type == "cuda" and device.index:
            # Left to itself, transformers moves the model to the first GPU.
            torch.cuda.set_device(device)
            arguments.__dict__["_setup_devices"] = arguments.distributed_state.device = device
        if processes.count() > 1:
            # Accelerate shards only among GPUs, though FSDP2 works as well on CPUs. This gives both the same path.
            arguments.distributed_state.distributed_type = DistributedType.MULTI_GPU
        return arguments

    def train(self, trainer: Any, monitor: Monitor) -> list[dict[str, float]]:
        """Train, from the last save if there is one, and return the history of the whole run."""
        trainer.remove_callback(PrinterCallback)
        trainer.add_callback(monitor)
        with monitor.reporting(self.folder.name, self.work, self.settings.model_dump()):
            trainer.train(resume_from_checkpoint=self.last_save())
        if processes.is_main():
            shutil.rmtree(self.output, ignore_errors=True)
            self.output.mkdir(parents=True)
        processes.wait()
        return monitor.history(trainer.state.log_history)

    def finish(self, metrics: dict[str, Any], history: list[dict[str, float]], *, whole_model: bool) -> Checkpoint:
        """Write the checkpoint's record, move the weights into their final folder, and return the checkpoint."""
        if processes.is_main():
            if not math.isfinite(metrics["weight_change"]):
                raise BranchworkError("Training diverged and its weights are not numbers; lower the learning rate.")
            Checkpoint(
                folder=self.folder,
                stage=self.stage,
                digest=folder_digest(self.output),
                base_model=self.base.name,
                base_revision=self.base.revision,
                whole_model=whole_model,
                parent=self.parent,
                data=dict(self.data),
                settings=self.settings.model_dump() | {"processes": processes.count()},
                versions={name: version(name) for name in ("torch", "transformers", "trl", "peft")},
                metrics=metrics,
                history=history,
            ).write(self.output)
            sync(*self.output.iterdir())
            self.output.rename(self.folder)
            shutil.rmtree(self.work)
        processes.wait()
        return Checkpoint.read(self.folder)
