"""Whole worlds from each writer, with rewriting off, on the same unseen configs with the same seeds."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from branchwork_resources.digest import derive_seed, digest
from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.client import Models
from branchwork_resources.models.judge import Judge
from branchwork_resources.models.language import LanguageModel
from branchwork_resources.models.replies import ReplyCache
from branchwork_resources.progress import Progress
from branchwork_resources.storage.tables import Row, Tables
from branchwork_resources.storage.vectors import Vectors
from sweepweave_assets.batch import Batch
from sweepweave_assets.batch.tables import CONFIGS
from sweepweave_assets.configs import Config
from sweepweave_assets.generation.driver import Author, Driver, Work
from sweepweave_assets.generation.journal import open_journal
from sweepweave_assets.generation.modes import MODES
from sweepweave_assets.research import backgrounds
from sweepweave_assets.scoring.pairs import preferences, transcript
from sweepweave_assets.scoring.scorer import Scorer
from sweepweave_assets.scoring.stage import batch_scorer
from sweepweave_assets.scoring.stories import story_of, world_in
from sweepweave_assets.training import checkpoints
from sweepweave_assets.training.checkpoints import Weights
from sweepweave_assets.training.comparison import RIVALS, TRAINED
from sweepweave_assets.training.plan import teacher_of
from sweepweave_assets.training.tables import EVALUATIONS

_MARKS = ("score", "quality", "components", "faults")


def run_evaluation(
    tables: Tables, models: Models, vectors: Vectors, batch_id: str, batch: dict[str, Any], run_id: str
) -> dict[str, Any]:
    """Write, score and judge the worlds. This is a GPU step, and `batch` holds the settled `training`.

    Replies go through the batch's journal, so an evaluation that is resumed or enlarged asks only for new ones.
    """
    spec = Batch.model_validate(batch)
    sft, grpo = checkpoints.latest(tables, batch_id, "sft"), checkpoints.latest(tables, batch_id, "grpo")
    if grpo.parent != sft.digest:
        raise BranchworkError(f"{batch_id}/grpo comes from an earlier SFT checkpoint; run `branchwork train` again.")
    writers = {
        "base": Weights("", sft.base_model, sft.base_revision, None, ""),
        "sft": checkpoints.resolve(tables, checkpoints.pinned(sft)),
        "grpo": checkpoints.resolve(tables, checkpoints.pinned(grpo)),
        **({"teacher": teacher_of(tables, models, batch_id)} if spec.training.evaluate_teacher else {}),
    }
    configs = unseen_configs(
        tables, batch_id, spec, [batch_id, *(source["batch"] for source in sft.data["trained_on"])]
    )
    background_for = backgrounds(tables, models, vectors, batch_id, spec)
    briefs = {config: background_for(config.topics)[0] for config in configs}
    with open_journal(tables, batch_id) as journal:
        with batch_scorer(tables, models, spec) as scorer:
            rows = _scored(tables, models, scorer, batch_id, spec, writers, briefs, journal, run_id)
            count = tables[EVALUATIONS].replace(batch_id, rows)
        _judge(tables, batch_id, spec, journal)
    return {"worlds": count}


def unseen_configs(tables: Tables, batch_id: str, batch: Batch, trained_on: list[str]) -> list[Config]:
    """Configs from the batch's own space that none of the batches that were trained on has."""
    if size := batch.training.evaluation_encounters:
        batch = batch.model_copy(update={"encounters": (max(size, batch.fewest_encounters),) * 2})
    seen = set(tables[CONFIGS].scan(trained_on).select("config_id").collect()["config_id"])
    drawn = batch.draw(batch.count(), derive_seed(batch.seed, "evaluation"), batch_id)
    configs = list(islice((c for c in drawn if c.config_id not in seen), batch.training.evaluation_worlds))
    if len(configs) < 2:
        raise BranchworkError(f"{batch_id} leaves no unseen configs to evaluate on; widen its ranges and lists.")
    return configs


def _open(models: Models, batch: Batch, writer: str, weights: Weights) -> LanguageModel:
    """The teacher runs where it does when it writes a batch."""
    from branchwork_resources.training.rollouts import open_student

    if writer == "teacher":
        return models.open(weights.model, weights.revision)
    return open_student(batch.training.grpo.rollouts, weights.model, weights.revision)


def _scored(
    tables: Tables,
    models: Models,
    scorer: Scorer,
    batch_id: str,
    batch: Batch,
    writers: dict[str, Weights],
    briefs: dict[Config, str],
    journal: ReplyCache,
    run_id: str,
) -> Iterator[Row]:
    """A world that the last evaluation scored with this rubric is not read again."""
    asked = {name: list(briefs)[: batch.training.teacher_worlds if name == "teacher" else None] for name in writers}
    rubric, progress = scorer.version, Progress("Evaluation worlds", sum(map(len, asked.values())))
    known = {
        digest(row["config_id"], row["world"]): {name: row[name] for name in _MARKS}
        for row in tables[EVALUATIONS].rows(batch_id, ["config_id", "world", "status", "rubric", *_MARKS])
        if (row["rubric"], row["status"]) == (rubric, "ok")
    }
    for writer, weights in writers.items():
        with _open(models, batch, writer, weights) as model:
            driver = Driver(Author(model, weights.adapter, weights.digest or None), progress, journal, run_id)
            modes = (MODES[batch.mode](config, briefs[config], rules=batch) for config in asked[writer])
            for work in driver.write(Work.of(mode, model, batch.sampling) for mode in modes):
                (status, error, world, _), config, replies = work.outcome(), work.mode.config, work.replies().values()
                if error or not (marks := known.get(digest(config.config_id, world))):
                    verdict = scorer.score_world(world, config, error)
                    marks = {name: getattr(verdict, name) for name in _MARKS}
                yield marks | {
                    "writer": writer,
                    "model": model.name,
                    "checkpoint": weights.reference or None,
                    "config_id": config.config_id,
                    "status": status,
                    "rubric": rubric,
                    "prompt_tokens": sum(reply.prompt_tokens for reply in replies),
                    "decoded_tokens": sum(reply.decoded_tokens for reply in replies),
                    "world": world,
                    "run_id": run_id,
                }


def _judge(tables: Tables, batch_id: str, batch: Batch, journal: ReplyCache) -> None:
    """Add to each rival's row whether the trained writer's world beat it. The writers' models are closed by now."""
    from branchwork_resources.training.rollouts import open_student

    stories = {}
    for row in tables[EVALUATIONS].rows(batch_id, ["writer", "config_id", "status", "world"]):
        world = world_in(row["world"]) if row["status"] == "ok" else None
        stories[row["writer"], row["config_id"]] = transcript(story_of(world, row["config_id"])) if world else ""
    rivals = sorted(key for key in stories if key[0] in RIVALS)
    pairs = [(stories[TRAINED, config_id], stories[writer, config_id]) for writer, config_id in rivals]
    progress, found = Progress("Pairs judged", len(pairs)), {}
    assert batch.training.judge
    with open_student(batch.training.judging, batch.training.judge, None) as model, Judge(model, journal) as judge:
        for key, (win, swayed, _) in zip(rivals, preferences(judge, pairs), strict=True):
            found[key] = {"judge": model.name, "beaten": win, "swayed": swayed}
            progress.advance(1)
    rows = tables[EVALUATIONS].rows(batch_id)
    tables[EVALUATIONS].replace(batch_id, (row | found.get((row["writer"], row["config_id"]), {}) for row in rows))
