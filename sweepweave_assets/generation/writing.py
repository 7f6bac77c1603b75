"""Writes a batch's missing worlds, in one shard or in several."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from typing import Any

from branchwork_resources.errors import BranchworkError
from branchwork_resources.garbage import reduced_gc
from branchwork_resources.models.client import Models
from branchwork_resources.models.language import LanguageModel, Sampling
from branchwork_resources.progress import Progress, log
from branchwork_resources.storage.tables import Tables
from sweepweave_assets.batch.finished import FIRST_EDITION, edition_of, finished, set_aside
from sweepweave_assets.batch.rules import Rules
from sweepweave_assets.batch.tables import PROMPTS
from sweepweave_assets.configs import Config
from sweepweave_assets.generation.commits import Commits
from sweepweave_assets.generation.driver import Author, Driver, Work
from sweepweave_assets.generation.journal import open_journal
from sweepweave_assets.generation.keeping import all_failed, bring_back, keep_only, missing_configs
from sweepweave_assets.generation.modes import MODES
from sweepweave_assets.generation.rows import generation_row, stored_answers
from sweepweave_assets.generation.stages import PROMPTING_VERSION, stored_configs
from sweepweave_assets.generation.writers import open_writer
from sweepweave_assets.scoring.scorer import open_scorer

RunShards = Callable[..., list[dict[str, Any]]]
"""Takes a step, each shard's own arguments and those that they share, and returns each shard's result."""


def in_turn(step: Callable[..., Any], shards: Sequence[Mapping[str, Any]], **arguments: Any) -> list[dict[str, Any]]:
    """Run the shards one after another, in this process."""
    return [step(**arguments, **shard) for shard in shards]


def generate_batch(
    tables: Tables,
    models: Models,
    batch_id: str,
    run_id: str,
    sampling: dict[str, Any],
    model: str | None = None,
    *,
    edition: int = FIRST_EDITION,
    write: bool = True,
    shards: int = 1,
    run_shards: RunShards = in_turn,
    **options: Any,
) -> dict[str, Any]:
    """Write a world for every config of the batch that lacks one, and return the counts.

    Worlds that were set aside are restored first. With `write` off, or if nothing is missing, no model is opened.
    `options` are further arguments of `write_shard`.
    """
    configs = stored_configs(tables, batch_id, edition)
    prompts = tables[PROMPTS].rows(batch_id, ["config_id", "edition"])
    if {row["config_id"] for row in prompts if edition_of(row) == edition} != configs.keys():
        raise BranchworkError(f"The prompts of {batch_id} are missing or out of date; materialise `prompts` first.")
    set_aside(tables, batch_id, edition, configs)
    bring_back(tables, batch_id, edition, configs)
    missing, earlier = missing_configs(tables, batch_id, edition), finished(tables, batch_id).height
    done: dict[str, Any] = {"generated": 0, "reused": len(configs) - len(missing), "decoded_tokens": 0}
    if missing and write:
        places = sorted({place % shards for place, config_id in enumerate(configs) if config_id in missing})
        shared = {"batch_id": batch_id, "run_id": run_id, "sampling": sampling, "model": model, "edition": edition}
        each = [{"shard": place, "shards": shards} for place in places]
        results = run_shards(write_shard, each, tables=tables, models=models, **shared, **options)
        if not any(result["finished"] for result in results) and any(result["should_fail"] for result in results):
            if not earlier:
                keep_only(tables, batch_id, "config_id", configs)
            raise all_failed(batch_id, sum((Counter(result["errors"]) for result in results), Counter()), earlier)
        if spared := sum(result["spared"] for result in results):
            log.warning("%d worlds could not be written anew, so their earlier ones stay until a rerun.", spared)
        done = {name: count + sum(result[name] for result in results) for name, count in done.items()}
        done |= {"model": results[0]["model"], "revision": results[0]["revision"]}
    keep_only(tables, batch_id, "config_id", configs)
    return done


@reduced_gc()
def write_shard(
    tables: Tables,
    models: Models,
    batch_id: str,
    run_id: str,
    sampling: dict[str, Any],
    edition: int,
    shard: int,
    shards: int,
    model: str | None = None,
    revision: str | None = None,
    adapter: str | None = None,
    checkpoint: str | None = None,
    weights: str | None = None,
    mix: bool = False,
    rewrites: int = 0,
    rules: dict[str, Any] | None = None,
) -> dict[str, Any]:
    """Write and store one shard's missing worlds, and return its counts. This is a GPU step.

    The shard has every `shards`th config, starting at `shard`, and a journal of its own. A world does not depend on
    which shard writes it.
    """
    configs, asked = stored_configs(tables, batch_id, edition), Rules(**rules or {})
    done: dict[str, Any] = {"generated": 0, "reused": 0, "decoded_tokens": 0}
    with (
        open_journal(tables, batch_id, shard) as journal,
        open_writer(tables, models, batch_id, edition, model, revision, checkpoint, mix=mix) as writer,
        open_scorer(models, asked, writer.name) if rewrites else nullcontext() as scorer,
        Commits(tables, batch_id, edition) as commits,
    ):
        missing = missing_configs(tables, batch_id, edition).intersection(list(configs)[shard::shards])
        journal.add(stored_answers(tables, batch_id, missing))
        progress = Progress("Writing worlds" + f" (shard {shard + 1})" * (shards > 1), len(missing))
        driver = Driver(Author(writer, adapter, weights, edition), progress, journal, run_id, scorer)
        works = _works(tables, batch_id, configs, missing, writer, Sampling(**sampling), rewrites, asked)
        stamp = {"checkpoint": checkpoint, "edition": edition, "prompt_version": PROMPTING_VERSION}
        for work in _tallied(driver.write(works), done):
            commits.add(generation_row(batch_id, work, writer, run_id) | stamp)
    outcome = {"finished": commits.finished, "spared": commits.spared, "errors": dict(commits.errors)}
    return (
        done
        | outcome
        | {"should_fail": commits.should_fail and bool(missing), "model": writer.name, "revision": writer.revision}
    )


def _tallied(works: Iterable[Work], done: dict[str, Any]) -> Iterator[Work]:
    """Yield the worlds unchanged, and count in `done` those generated, those reused and the new tokens."""
    for work in works:
        fresh = [turn.answer.reply for turn in work.turns.values() if turn.answer and turn.answer.fresh]
        done["generated" if fresh else "reused"] += bool(work.turns)
        done["decoded_tokens"] += sum(reply.decoded_tokens for reply in fresh)
        yield work


def _works(
    tables: Tables,
    batch_id: str,
    configs: dict[str, Config],
    missing: Collection[str],
    model: LanguageModel,
    asked: Sampling,
    rewrites: int,
    rules: Rules,
) -> Iterator[Work]:
    """Yield a world to write for each missing config, from its stored prompt."""
    columns = ["prompt_id", "config_id", "mode", "background"]
    for prompt in tables[PROMPTS].rows(batch_id, columns, where=("config_id", list(missing))):
        mode = MODES[prompt["mode"]](configs[prompt["config_id"]], prompt["background"], rewrites, rules)
        yield Work.of(mode, model, asked, prompt["prompt_id"])
