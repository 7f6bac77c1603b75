"""The report of a batch's training: how its writers compare, their passages side by side, and its curves."""

from collections import Counter
from pathlib import Path
from typing import Any

from branchwork_resources.batches.ids import check_batch_id
from branchwork_resources.files import write_text
from branchwork_resources.storage.tables import Tables
from sweepweave_assets.publishing.report.curves import training_curves
from sweepweave_assets.publishing.report.page import render
from sweepweave_assets.scoring.passages import plain
from sweepweave_assets.scoring.stories import story_of, world_in
from sweepweave_assets.storyworld import World
from sweepweave_assets.training.comparison import NO_SECOND_JUDGE, QUICK_SCORER_USED, judge_agrees
from sweepweave_assets.training.diversity import compare_with_diversity
from sweepweave_assets.training.tables import EVALUATIONS

SHOWN = 8
"""How many configs are shown. They are taken in order of ID, so that the choice favours no writer."""
_PASSAGES = {"scene": "Opening scene", "choice": "First choice", "reaction": "Its result", "ending": "Ending"}


def training_report_path(tables: Tables, batch_id: str) -> Path:
    """Return where the report of a batch's training is kept under the home."""
    return tables.folder("reports", "sweepweave", "training") / f"{check_batch_id(batch_id)}.html"


def write_training_report(tables: Tables, batch_id: str, threshold: float, path: Path | None = None) -> Path:
    """Write the HTML report of a batch's training and evaluation, and return its path."""
    writers = compare_with_diversity(tables, batch_id, threshold)
    page = render(
        "training.html",
        [],
        title=f"Training on {batch_id}",
        writers=writers,
        finding=judge_agrees(writers),
        no_second_judge=NO_SECOND_JUDGE,
        quick_scorer_used=QUICK_SCORER_USED,
        configs=_side_by_side(tables, batch_id),
        passages=["Premise", *_PASSAGES.values()],
        curves=training_curves(tables, batch_id),
    )
    write_text(path := path or training_report_path(tables, batch_id), page)
    return path


def _side_by_side(tables: Tables, batch_id: str) -> dict[str, dict[str, dict[str, Any]]]:
    """Return the evaluated worlds to show, by config and then by writer, each with its title and passages."""
    writers = Counter(tables[EVALUATIONS].scan(batch_id).select("config_id").collect()["config_id"])
    shown = sorted(writers, key=lambda config_id: (-writers[config_id], config_id))[:SHOWN]
    configs: dict[str, dict[str, dict[str, Any]]] = {config_id: {} for config_id in shown}
    for row in tables[EVALUATIONS].rows(batch_id, where=("config_id", shown)):
        world = world_in(row.pop("world"))
        read = {"title": world.title, "passages": _passages(world, row["config_id"])} if world else {}
        configs[row["config_id"]][row["writer"]] = row | {"title": "", "passages": {}} | read
    return configs


def _passages(world: World, config_id: str) -> dict[str, str]:
    """Return the first passage of each kind on the playthrough that the judge read."""
    firsts = {_PASSAGES[kind]: text for kind, text in reversed(story_of(world, config_id))}
    return {"Premise": plain(world.about), **firsts}
