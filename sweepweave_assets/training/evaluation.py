"""Evaluates training, by having each writer write whole worlds from the same unseen configs, with rewriting off."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from branchwork_resources.digest import derive_seed, digest
from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.client import Models
from branchwork_resources.models.judge import Judge
from branchwork_resources.models.language import LanguageModel
from branchwork_resources.models.replies import ReplyCache
from branchwork_resources.progress import Progress, log
from branchwork_resources.storage.tables import Row, Tables
from branchwork_resources.storage.vectors import Vectors
from sweepweave_assets.batch import Batch
from sweepweave_assets.batch.tables import CONFIGS
from sweepweave_assets.configs import Config
from sweepweave_assets.configs.brief import fewest_encounters
from sweepweave_assets.corpus.splits import idea_of, ideas_kept_for_test
from sweepweave_assets.generation.driver import Author, Driver, Work
from sweepweave_assets.generation.journal import open_journal
from sweepweave_assets.generation.modes import MODES
from sweepweave_assets.research import backgrounds
from sweepweave_assets.scoring.pairs import preferences, transcript
from sweepweave_assets.scoring.scorer import Scorer
from sweepweave_assets.scoring.stories import story_of, world_in
from sweepweave_assets.scoring.verdict import Verdict
from sweepweave_assets.training import checkpoints
from sweepweave_assets.training.checkpoints import Weights
from sweepweave_assets.training.comparison import NO_SECOND_JUDGE, RIVALS, best_stage, compare
from sweepweave_assets.training.plan import check_independent, teacher_of, training_scorer
from sweepweave_assets.training.tables import EVALUATIONS, REGISTRY
from sweepweave_assets.training.worlds import split_worlds

_SCORED = ("score", "quality", "components", "faults")


def run_evaluation(
    tables: Tables, models: Models, vectors: Vectors, batch_id: str, batch: dict[str, Any], run_id: str
) -> dict[str, Any]:
    """Have the base model and the checkpoints write worlds, score and compare them, and store the results.

    This is a GPU step, and `batch` has the `training` section that `plan_training` filled in. Replies go through the
    batch's journal, so an evaluation that is resumed or enlarged asks only for new ones.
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
        with training_scorer(tables, models, spec) as scorer:
            check_independent(spec.training.judge, scorer.judge_name)
            rows: list[Row] = []
            for written in _scored(tables, models, scorer, batch_id, spec, writers, briefs, journal, run_id):
                rows += written
                tables[EVALUATIONS].replace(batch_id, rows)
        if spec.training.judge:
            _judge_pairs(tables, models, batch_id, spec, spec.training.judge, journal)
        else:
            log.warning(NO_SECOND_JUDGE)
    return {"worlds": len(rows)}


def unseen_configs(tables: Tables, batch_id: str, batch: Batch, trained_on: list[str]) -> list[Config]:
    """Return configs that share no premise, outline or config with the worlds that were trained on.

    A batch with many premises is evaluated on its held-out ones: first those of an export's validation split, and never
    those of its test split. A batch that tells one story has none to hold out, so its writer is asked for stories from
    the built-in themes.
    """
    seen = {row["config_id"]: Config.from_row(row) for name in trained_on for row in tables[CONFIGS].rows(name)}
    ideas = {config_id: idea_of(config.brief) for config_id, config in seen.items()}
    count, size = batch.training.evaluation_worlds, batch.training.evaluation_encounters
    if any(ideas.values()):
        split = split_worlds(tables, batch.training)
        used = {world.subject for world in split.training} | ideas_kept_for_test(tables)
        unused = [seen[config_id] for config_id, idea in sorted(ideas.items()) if idea and idea not in used]
        unused.sort(key=lambda config: ideas[config.config_id] not in split.validation)
        if len(set(ideas.values())) > 1 and len(configs := _resized(unused, size)) >= 2:
            return configs[:count]
        own_story = {"premise", "premises", "outline", "cast", "themes", "settings", "prompts"}
        batch = Batch.model_validate(batch.model_dump(exclude_unset=True, exclude=own_story))
    if size:
        batch = batch.model_copy(update={"encounters": (max(size, batch.fewest_encounters),) * 2})
    drawn = batch.draw(batch.count(), derive_seed(batch.seed, "evaluation"), batch_id)
    configs = list(islice((config for config in drawn if config.config_id not in seen), count))
    if len(configs) < 2:
        raise BranchworkError(f"{batch_id} leaves no unseen configs to evaluate on; widen its ranges and lists.")
    return configs


def _resized(configs: list[Config], size: int | None) -> list[Config]:
    """Give the configs `size` encounters, or as few as their outlines and density allow, and drop any repeats."""
    if size:
        configs = [replace(c, encounters=max(size, fewest_encounters(c.outline, c.density))) for c in configs]
    return list({config.config_id: config for config in configs}.values())


def _open(models: Models, batch: Batch, writer: str, weights: Weights) -> LanguageModel:
    """Open one of the evaluated writers. The teacher runs on its usual back end, and the others where rollouts do."""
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
    """Have each writer in turn write and score its worlds, and yield its rows.

    A world that the last evaluation scored with this rubric is not scored again.
    """
    asked = {name: list(briefs)[: batch.training.teacher_worlds if name == "teacher" else None] for name in writers}
    rubric, progress = scorer.version, Progress("Evaluation worlds", sum(map(len, asked.values())))
    known = {
        digest(row["config_id"], row["world"]): {name: row[name] for name in (*_SCORED, "scoring_tokens")}
        for row in tables[EVALUATIONS].rows(batch_id)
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
                due = None if scored else scorer.submit_world(written.world, config, written.error)
                rows.append((row | (scored or {}), due))
        yield [row | _score_columns(due.result()) if due else row for row, due in rows]


def _score_columns(verdict: Verdict) -> Row:
    """Return the columns of the evaluation that come from a world's verdict."""
    tokens = verdict.judge_prompt_tokens + verdict.judge_decoded_tokens
    return {name: getattr(verdict, name) for name in _SCORED} | {"scoring_tokens": tokens}


def _judge_pairs(tables: Tables, models: Models, batch_id: str, batch: Batch, name: str, journal: ReplyCache) -> None:
    """Have the second judge compare the better checkpoint's worlds with each rival's, and store who won."""
    from branchwork_resources.training.rollouts import open_student

    stories = {}
    for row in tables[EVALUATIONS].rows(batch_id, ["writer", "config_id", "status", "world"]):
        world = world_in(row["world"]) if row["status"] == "ok" else None
        stories[row["writer"], row["config_id"]] = transcript(story_of(world, row["config_id"])) if world else ""
    best = best_stage(compare(tables, batch_id, batch.threshold))
    rivals = sorted(key for key in stories if key[0] in RIVALS)
    pairs = [(stories[best, config_id], stories[writer, config_id]) for writer, config_id in rivals]
    progress, found = Progress("Pairs judged", len(pairs)), {}
    with (
        open_student(batch.training.judging, name, None, models) as model,
        Judge(model, journal) as judge,
    ):
        for key, preference in zip(rivals, preferences(judge, pairs), strict=True):
            found[key] = {"judge": model.name, "judge_tokens": preference.tokens, "swayed": preference.swayed}
            found[key] |= {"beaten": preference.win, "beaten_by": best}
            progress.advance(1)
    rows = tables[EVALUATIONS].rows(batch_id)
    tables[EVALUATIONS].replace(batch_id, (row | found.get((row["writer"], row["config_id"]), {}) for row in rows))
