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
from sweepweave_assets.training.comparison import RIVALS, best_stage, compare
from sweepweave_assets.training.plan import teacher_of
from sweepweave_assets.training.tables import EVALUATIONS, REGISTRY
from sweepweave_assets.training.worlds import split_worlds, subject_of

_SCORED = ("score", "quality", "components", "faults")


def run_evaluation(
    tables: Tables, models: Models, vectors: Vectors, batch_id: str, batch: dict[str, Any], run_id: str
) -> dict[str, Any]:
    """Write, score and judge the worlds. This is a GPU step, and `batch` holds the settled `training`.

    Replies go through the batch's journal, so an evaluation that is resumed or enlarged asks only for new ones.
    """
    spec = Batch.model_validate(batch)
    sft, grpo = checkpoints.latest(tables, batch_id, "sft"), REGISTRY.latest(tables, batch_id, "grpo")
    # A GRPO checkpoint that began from an earlier SFT checkpoint has no part in this round.
    stages = [sft, *([grpo] if grpo and grpo.parent == sft.digest else [])]
    writers: dict[str, Weights] = {
        "base": Weights("", sft.base_model, sft.base_revision, None, ""),
        **{str(stage.stage): checkpoints.resolve(tables, checkpoints.pinned(stage)) for stage in stages},
        **({"teacher": teacher_of(tables, models, batch_id)} if spec.training.evaluate_teacher else {}),
    }
    configs = unseen_configs(
        tables, batch_id, spec, [batch_id, *(source["batch"] for source in sft.data["trained_on"])]
    )
    background_for = backgrounds(tables, models, vectors, batch_id, spec)
    briefs = {config: background_for(config.topics)[0] for config in configs}
    with open_journal(tables, batch_id) as journal:
        with batch_scorer(tables, models, spec) as scorer:
            rows: list[Row] = []
            for written in _scored(tables, models, scorer, batch_id, spec, writers, briefs, journal, run_id):
                rows += written
                tables[EVALUATIONS].replace(batch_id, rows)
        _judge(tables, models, batch_id, spec, journal)
    return {"worlds": len(rows)}


def unseen_configs(tables: Tables, batch_id: str, batch: Batch, trained_on: list[str]) -> list[Config]:
    """Return configs that share no premise, outline or config with the worlds that were trained on.

    A batch with many premises is evaluated on its held-out ones. A batch that tells one story has none to hold out, so
    its writer is asked for stories from the built-in themes and settings.
    """
    seen = {row["config_id"]: Config.from_row(row) for name in trained_on for row in tables[CONFIGS].rows(name)}
    if size := batch.training.evaluation_encounters:
        batch = batch.model_copy(update={"encounters": (max(size, batch.fewest_encounters),) * 2})
    if any(config.premise or config.outline for config in seen.values()):
        learnt = {world.subject for world in split_worlds(tables, batch.training).training}
        unlearnt = [config for config in seen.values() if config.premise and subject_of(config) not in learnt]
        if len({config.premise for config in seen.values()}) > 1 and len(unlearnt) >= 2:
            return sorted(unlearnt, key=lambda config: config.config_id)[: batch.training.evaluation_worlds]
        own_story = {"premise", "premises", "outline", "cast", "themes", "settings", "prompts"}
        batch = Batch.model_validate(batch.model_dump(exclude_unset=True, exclude=own_story))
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
    return open_student(batch.training.grpo.rollouts, weights.model, weights.revision, models)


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
) -> Iterator[list[Row]]:
    """Yield each writer's rows. A world that the last evaluation scored with this rubric is not scored again."""
    asked = {name: list(briefs)[: batch.training.teacher_worlds if name == "teacher" else None] for name in writers}
    rubric, progress = scorer.version, Progress("Evaluation worlds", sum(map(len, asked.values())))
    known = {
        digest(row["config_id"], row["world"]): {name: row[name] for name in _SCORED}
        for row in tables[EVALUATIONS].rows(batch_id, ["config_id", "world", "status", "rubric", *_SCORED])
        if (row["rubric"], row["status"]) == (rubric, "ok")
    }
    for writer, weights in writers.items():
        with _open(models, batch, writer, weights) as model:
            driver = Driver(Author(model, weights.adapter, weights.digest or None), progress, journal, run_id)
            modes = (MODES[batch.mode](config, briefs[config], rules=batch) for config in asked[writer])
            rows = []
            for work in driver.write(Work.of(mode, model, batch.sampling) for mode in modes):
                written, config, replies = work.outcome(), work.mode.config, work.replies().values()
                row = {
                    "writer": writer,
                    "model": model.name,
                    "checkpoint": weights.reference or None,
                    "config_id": config.config_id,
                    "status": written.status,
                    "rubric": rubric,
                    "prompt_tokens": sum(reply.prompt_tokens for reply in replies),
                    "decoded_tokens": sum(reply.decoded_tokens for reply in replies),
                    "world": written.world,
                    "run_id": run_id,
                }
                scored = None if written.error else known.get(digest(config.config_id, written.world))
                rows.append(
                    (
                        row | (scored or {}),
                        None if scored else scorer.submit_world(written.world, config, written.error),
                    )
                )
        yield [row | ({name: getattr(due.result(), name) for name in _SCORED} if due else {}) for row, due in rows]


def _judge(tables: Tables, models: Models, batch_id: str, batch: Batch, journal: ReplyCache) -> None:
    """Add to each rival's row whether the better stage's world beat it. The writers' models are closed by now."""
    from branchwork_resources.training.rollouts import open_student

    stories = {}
    for row in tables[EVALUATIONS].rows(batch_id, ["writer", "config_id", "status", "world"]):
        world = world_in(row["world"]) if row["status"] == "ok" else None
        stories[row["writer"], row["config_id"]] = transcript(story_of(world, row["config_id"])) if world else ""
    best = best_stage(compare(tables, batch_id, batch.threshold))
    rivals = sorted(key for key in stories if key[0] in RIVALS)
    pairs = [(stories[best, config_id], stories[writer, config_id]) for writer, config_id in rivals]
    progress, found = Progress("Pairs judged", len(pairs)), {}
    assert batch.training.judge
    with (
        open_student(batch.training.judging, batch.training.judge, None, models) as model,
        Judge(model, journal) as judge,
    ):
        for key, (win, swayed, *_) in zip(rivals, preferences(judge, pairs), strict=True):
            found[key] = {"judge": model.name, "beaten": win, "beaten_by": best, "swayed": swayed}
            progress.advance(1)
    rows = tables[EVALUATIONS].rows(batch_id)
    tables[EVALUATIONS].replace(batch_id, (row | found.get((row["writer"], row["config_id"]), {}) for row in rows))
