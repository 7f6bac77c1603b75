"""Sampling from the policy as it stands, under the same grammars as generation."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.client import Models
from branchwork_resources.models.language import LanguageModel, Reply, Request
from branchwork_resources.models.language.decoder import Decoder
from branchwork_resources.models.language.embedded import EmbeddedModel
from branchwork_resources.models.language.vocabulary import Vocabulary
from branchwork_resources.training import processes, weights
from branchwork_resources.training.run import Run

Sample = Callable[[Sequence[Request], int], list[Reply]]
"""Replies from the policy, given the number of updates that it has had. Every process must call it."""


def open_student(rollouts: str, name: str, revision: str | None, models: Models | None = None) -> LanguageModel:
    """Open the model being trained. A server is used only when asked for, since it may hold the teacher instead."""
    models = models or Models()
    if rollouts == "in_process":
        return EmbeddedModel(models.settings, name, revision)
    if not models.settings.model_url:
        raise BranchworkError("`rollouts: server` needs a vLLM server; set BRANCHWORK_MODEL_URL to its address.")
    return models.open(name, revision)


@contextmanager
def sampling(policy: Any, vocabulary: Vocabulary, run: Run, rollouts: str, start: str | None) -> Iterator[Sample]:
    """Yield the function that samples from the policy. `start` is the adapter that the one being trained is added to.

    Sharded weights need every process to make the same number of forward passes, which decoding does not. So several
    processes, like a server, sample from a separate copy of the base model with the latest adapter applied.
    """
    if rollouts == "in_process" and processes.count() == 1:
        width = run.models.settings.model_concurrency or 64
        yield lambda requests, _: _from_live_weights(policy.get_base_model(), vocabulary, requests, width)
        return
    with open_student(rollouts, run.base.name, run.base.revision, run.models) as model:

        def sample(requests: Sequence[Request], updates: int) -> list[Reply]:
            """Save the adapter as it now stands, sample replies with it, and then unload it."""
            adapter = str(_publish(policy, run, start, updates))
            try:
                replies = model.complete(replace(request, adapter=adapter) for request in requests)
                processes.wait()
                return replies
            finally:
                # The folder is deleted at the next update, and a server must not be left to read it again.
                model.release(adapter)

        yield sample


def _from_live_weights(model: Any, vocabulary: Vocabulary, requests: Sequence[Request], width: int) -> list[Reply]:
    """Sample replies directly from the model that is being trained."""
    training = model.training
    model.eval()
    with torch.autocast(model.device.type, torch.bfloat16, enabled=model.dtype == torch.bfloat16):
        replies = Decoder(model, vocabulary, width=width).complete(requests)
    model.train(training)
    return replies


def _publish(policy: Any, run: Run, start: str | None, updates: int) -> Path:
    """Write the adapter as it now stands to a new folder, delete the one before, and return the folder."""
    folder = run.work / "policies" / str(updates)
    tensors = weights.lora_tensors(policy)
    processes.wait()
    if processes.is_main():
        shutil.rmtree(folder.parent, ignore_errors=True)
        weights.write_adapter(folder, tensors, run.base, start)
    processes.wait()
    return folder
