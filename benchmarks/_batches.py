"""Batches of any size for benchmarks, planned and compiled as real ones are but written by no model."""

import json
import os
import time
import zlib
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
import psutil

from branchwork_resources.models import embeddings
from branchwork_resources.models.client import Models
from branchwork_resources.models.judge import Judge
from branchwork_resources.storage.vectors import stop_server
from branchwork_resources.storage.vectors.lite import server_address
from sweepweave_assets.batch import WorldBatches
from sweepweave_assets.batch.tables import CONFIGS, GENERATIONS
from sweepweave_assets.configs import ConfigSpace
from sweepweave_assets.story import Draft
from tests.tools.clients import tables, vectors
from tests.tools.form_server import fill_draft
from tests.tools.judges import scripted_judge


def write_batch(batch_id: str, size: int) -> None:
    configs = list(ConfigSpace().draw(size, 0, batch_id))
    tables[CONFIGS].replace(batch_id, (config.to_row() for config in configs))
    rows = (
        {
            "world_id": f"{batch_id}-{number}",
            "config_id": config.config_id,
            "status": "ok",
            "world": json.dumps(fill_draft(Draft(config), config.seed).compile()),
        }
        for number, config in enumerate(configs)
    )
    tables[GENERATIONS].replace(batch_id, rows)


@contextmanager
def at_home(home: Path) -> Iterator[None]:
    """Use a home of the benchmark's own, whatever tables and store the user's settings name."""
    settings = {"HOME": str(home), "MILVUS_URI": "", "TABLES_URI": "", "CLUSTER": "", "MILVUS_IDLE_SECONDS": "3600"}
    names = {f"BRANCHWORK_{name}": value for name, value in settings.items()}
    with patch.dict(os.environ, names, DAGSTER_HOME=str(home / "dagster")):
        yield


@contextmanager
def milvus() -> Iterator[psutil.Process]:
    """The current home's Milvus Lite server, which is stopped afterwards."""
    folder = vectors.lite_folder
    try:
        yield psutil.Process(server_address(folder).pid)
    finally:
        stop_server(folder)


def cpu_seconds(*processes: psutil.Process) -> float:
    """What this process and the others have used so far, with their workers that have ended."""
    return sum(sum(process.cpu_times()[:4]) for process in (psutil.Process(), *processes))


def wait_until_quiet(server: psutil.Process) -> None:
    """Lite merges and indexes segments in the background, which is part of the cost."""
    while server.cpu_percent(interval=0.5) > 3:
        pass


class _NoModel:
    """Stands in for the embedding model, at next to no cost."""

    dimension = 384

    def __init__(self) -> None:
        vectors = np.random.default_rng(0).standard_normal((4096, self.dimension), np.float32)
        self._vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        return self._vectors[[zlib.crc32(text.encode()) % len(self._vectors) for text in texts]]


def _forgetful_judge() -> Judge:
    """Return a scripted judge that keeps no list of its questions, which would count as the run's memory."""
    judge = scripted_judge()
    judge.model.chats = deque(maxlen=0)
    return judge


@contextmanager
def model_calls_aside() -> Iterator[None]:
    """Replace the calls of the judge and the embedding model, so that only the work around them is measured."""
    model = _NoModel()
    with (
        patch.object(embeddings, "_load", lambda *_: model),
        patch.object(Models, "judge", lambda *_: _forgetful_judge()),
    ):
        yield


def run_batch(batch_id: str) -> tuple[float, float]:
    """Run a batch through Dagster with model calls aside, and return its seconds of CPU and by the clock."""
    from branchwork.launch import launch
    from sweepweave_assets.definitions import defs

    began, clock = cpu_seconds(), time.monotonic()
    with model_calls_aside():
        made = launch(defs, "build_corpus", batch_id)
    if made["corpus"]["accepted"] < 0.9 * WorldBatches(tables).load(batch_id).size:
        raise RuntimeError(f"Too few worlds reached the last stages. {made['corpus']['why']}")
    return cpu_seconds() - began, time.monotonic() - clock
