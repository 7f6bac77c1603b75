"""Forecast a batch's test cases with the untrained model and each adapter. This runs as a GPU step."""

import json
from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import islice
from typing import Any

from branchwork_resources.digest import digest
from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.client import Models
from branchwork_resources.models.language import LanguageModel
from branchwork_resources.progress import Progress
from branchwork_resources.storage.tables import Row, Tables
from psychohistory_assets.batch import Batch
from psychohistory_assets.cases.case import Case
from psychohistory_assets.cases.stored import splits_version, stored_splits
from psychohistory_assets.forecasting.notes import Notes, read_notes, with_passages
from psychohistory_assets.forecasting.prompts import ask_closed
from psychohistory_assets.forecasting.replies import Replies
from psychohistory_assets.forecasting.student import ask_case, student_odds
from psychohistory_assets.forecasting.trees import DEEPEST, grow_fully
from psychohistory_assets.tables import FORECASTS
from psychohistory_assets.training.checkpoints import current

TREES_AT_ONCE = 32


def make_forecasts(tables: Tables, models: Models, batch_id: str, batch: dict[str, Any]) -> dict[str, Any]:
    """Forecast a batch's test cases with the untrained model and both adapters, and store the forecasts."""
    from branchwork_resources.training.rollouts import open_student

    spec, placed = Batch.model_validate(batch), stored_splits(tables, batch_id)
    version = splits_version(placed)
    sft, grpo = current(tables, batch_id, "sft", version), current(tables, batch_id, "grpo", version)
    if grpo.parent != sft.digest:
        raise BranchworkError(f"{batch_id}/grpo was trained from an earlier SFT checkpoint; run the batch again.")
    notes = read_notes(models, spec.notes) if spec.notes else Notes(models)
    tested = [(position, _informed(item.case, notes)) for position, item in enumerate(placed) if item.split == "test"]
    progress = Progress("Forecasts", 3 * len(tested))

    def rows(model: LanguageModel) -> Iterator[Row]:
        """Yield a row for each test case's forecast by the untrained model, the SFT adapter and the GRPO adapter."""
        for name, checkpoint in {"baseline": None, "sft": sft, "grpo": grpo}.items():
            replies = Replies(tables, model, checkpoint.adapter if checkpoint else None, spec.seed)
            origin = {"forecaster": name, "model": sft.model, "revision": sft.revision, "splits": version}
            remaining = iter(tested)
            while chunk := dict(islice(remaining, TREES_AT_ONCE)):
                for position, row in zip(chunk, _forecast(replies, list(chunk.values()), spec), strict=True):
                    yield row | origin | {"position": position, "checkpoint": checkpoint.digest if checkpoint else None}
                progress.advance(len(chunk))

    with open_student(spec.grpo.rollouts, sft.model, sft.revision, models) as model:
        count = tables[FORECASTS].replace(batch_id, rows(model))
    noted = [case.seed.notes for _, case in tested]
    return {"forecasts": count, "version": digest(version, grpo.digest, spec.seed, spec.branches, noted)}


def _informed(case: Case, notes: Notes) -> Case:
    """Add the notes from before the seed's day. One from that very day could already report an outcome."""
    return case.model_copy(update={"seed": with_passages(case.seed, notes.about(case.seed, case.date - timedelta(1)))})


def _forecast(replies: Replies, cases: Sequence[Case], spec: Batch) -> Iterator[Row]:
    """Yield a row for each case, with its tree and its probabilities for the given candidates."""
    chains = [case for case in cases if case.kind == "chain"]
    trees = iter(grow_fully(replies, [(case.seed, min(len(case.outcomes), DEEPEST)) for case in chains], spec.branches))
    spreads = iter(_spreads(replies, chains, spec.seed))
    odds = iter(student_odds(replies, [ask_case(case, spec.seed) for case in cases if case.kind == "question"]))
    for case in cases:
        if case.kind == "chain":
            tree, stated = json.dumps(next(trees).as_json()), next(spreads)
        else:
            tree, stated = None, [next(odds)]
        yield {"case_id": case.case_id, "tree": tree, "spreads": json.dumps(stated)}


def _spreads(replies: Replies, chains: Sequence[Case], seed: int) -> list[list[dict[str, float] | None]]:
    """Return, for each outcome of each chain, the probability of each candidate. It is None without alternatives."""
    asked = [
        [ask_closed(case, index, seed) if step.alternatives else None for index, step in enumerate(case.outcomes)]
        for case in chains
    ]
    texts = iter(replies.all([each.request for chain in asked for each in chain if each]))
    return [[each.read(next(texts)) if each else None for each in chain] for chain in asked]
