"""Filling a batch's configs, prompts and generations. Each keeps what a finished world stands on, and adds the rest."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from branchwork_resources.digest import digest
from branchwork_resources.errors import BranchworkError
from branchwork_resources.files import replacing
from branchwork_resources.garbage import collecting_seldom
from branchwork_resources.models.client import Models
from branchwork_resources.models.language import LanguageModel, Sampling
from branchwork_resources.progress import Progress, log
from branchwork_resources.storage.tables import Row, Table, Tables
from branchwork_resources.storage.vectors import Vectors
from sweepweave_assets.batch import Batch
from sweepweave_assets.batch.finished import FIRST_EDITION, edition_of, finished, replaced, set_aside, whole
from sweepweave_assets.batch.tables import CONFIGS, GENERATIONS, PROMPTS
from sweepweave_assets.configs import Config
from sweepweave_assets.generation.driver import Author, Driver, Work
from sweepweave_assets.generation.journal import open_journal
from sweepweave_assets.generation.keeping import all_failed, bring_back, discard_damaged, keep_only, missing_configs
from sweepweave_assets.generation.modes import MODES, writer_version
from sweepweave_assets.generation.rows import generation_row, stored_answers
from sweepweave_assets.generation.writers import open_writer
from sweepweave_assets.research import backgrounds
from sweepweave_assets.scoring.rules import Rules
from sweepweave_assets.scoring.scorer import open_scorer

PROMPTING_VERSION = writer_version()


def write_configs(tables: Tables, batch_id: str, batch: Batch, run_id: str, edition: int = FIRST_EDITION) -> Path:
    """Store the batch's configs, and return the manifest that lists them. Worlds from a folder have none."""
    discard_damaged(tables, batch_id)
    size = 0 if batch.worlds else batch.size
    kept = {row["position"]: row for row in _behind_worlds(tables, CONFIGS, "config", batch_id, edition).values()}
    taken = {row["config_id"] for position, row in kept.items() if position < size}
    drawn = (
        config.to_row() for config in (batch.configs(tables, batch_id) if size else ()) if config.config_id not in taken
    )
    rows = [
        kept.get(position) or next(drawn) | {"position": position, "edition": edition, "run_id": run_id}
        for position in range(size)
    ]
    set_aside(tables, batch_id, edition, None if batch.worlds else {row["config_id"] for row in rows})
    _store(tables, CONFIGS, batch_id, rows, ["seed", "position"])
    manifest = tables.folder("manifests", batch_id) / "manifest.jsonl"
    with replacing(manifest) as scratch, scratch.open("w", encoding="utf-8") as file:
        for row in rows:
            listed = {key: value for key, value in row.items() if key not in ("position", "edition", "run_id")}
            file.write(json.dumps({"batch_id": batch_id, **listed}, ensure_ascii=False) + "\n")
    return manifest


def write_prompts(
    tables: Tables,
    models: Models,
    vectors: Vectors,
    batch_id: str,
    batch: Batch,
    run_id: str,
    edition: int = FIRST_EDITION,
) -> int:
    configs = {} if batch.worlds else _configs(tables, batch_id, edition)
    kept = _behind_worlds(tables, PROMPTS, "prompt", batch_id, edition)
    rows = [kept[config_id] for config_id in configs if config_id in kept]
    if new := {config_id: config for config_id, config in configs.items() if config_id not in kept}:
        background_for = backgrounds(tables, models, vectors, batch_id, batch)
        for config_id, config in new.items():
            background, passage_ids = background_for(config.topics)
            messages = MODES[batch.mode](config, background, rules=batch).opening()
            asked = {"mode": batch.mode, "messages": messages, "background": background, "passage_ids": passage_ids}
            names = {"prompt_id": digest(config_id, messages), "config_id": config_id}
            rows.append(names | asked | {"edition": edition, "run_id": run_id})
    _store(tables, PROMPTS, batch_id, rows, ["prompt_id"])
    return len(rows)


@collecting_seldom()
def generate_batch(
    tables: Tables,
    models: Models,
    batch_id: str,
    run_id: str,
    sampling: dict[str, Any],
    model: str | None = None,
    revision: str | None = None,
    adapter: str | None = None,
    checkpoint: str | None = None,
    weights: str | None = None,
    edition: int = FIRST_EDITION,
    mix: bool = False,
    write: bool = True,
    rewrites: int = 0,
    rules: dict[str, Any] | None = None,
) -> dict[str, Any]:
    """Write a world for each prompt that has no finished one. This is a GPU step, so it takes and returns JSON."""
    with open_journal(tables, batch_id) as journal:
        configs = _configs(tables, batch_id, edition)
        prompted = {
            row["config_id"]
            for row in tables[PROMPTS].rows(batch_id, ["config_id", "edition"])
            if edition_of(row) == edition
        }
        if prompted != configs.keys():
            raise BranchworkError(f"The prompts of {batch_id} are missing or out of date; materialise `prompts` first.")
        set_aside(tables, batch_id, edition, configs)
        bring_back(tables, batch_id, edition, configs)
        missing = missing_configs(tables, batch_id, edition)
        done: dict[str, Any] = {"generated": 0, "reused": len(configs) - len(missing), "decoded_tokens": 0}
        if missing and write:
            asked = Rules(**rules or {})
            with (
                open_writer(tables, models, batch_id, edition, model, revision, checkpoint, mix=mix) as writer,
                open_scorer(models, asked, writer.name) if rewrites else nullcontext() as scorer,
            ):
                journal.add(stored_answers(tables, batch_id, missing))
                progress = Progress("Writing worlds", len(missing))
                driver = Driver(Author(writer, adapter, weights, edition), progress, journal, run_id, scorer)
                works = driver.write(
                    _works(tables, batch_id, configs, missing, writer, Sampling(**sampling), rewrites, asked)
                )
                stamp = {"checkpoint": checkpoint, "edition": edition, "prompt_version": PROMPTING_VERSION}
                rows = (generation_row(batch_id, work, writer, run_id) | stamp for work in _tallied(works, done))
                _commit(tables, batch_id, edition, rows, configs)
            done |= {"model": writer.name, "revision": writer.revision}
        keep_only(tables, batch_id, "config_id", configs)
    return done


def _commit(tables: Tables, batch_id: str, edition: int, rows: Iterable[Row], config_ids: Collection[str]) -> None:
    """Store the new rows, less any failure that would displace a finished world. If none finished, the run fails.

    Trying again what had failed before is no cause for that, or one hopeless world would hold up its batch for good.
    """
    worlds = finished(tables, batch_id)
    good, standing = set(worlds["config_id"]), edition in worlds["edition"]
    tried = {row["config_id"] for row in tables[GENERATIONS].rows(batch_id, ["config_id"])}
    statuses: Counter[str] = Counter()
    errors, spared, untried = [], [], []

    def harmless() -> Iterator[Row]:
        for row in rows:
            statuses[row["status"]] += 1
            if row["status"] != "ok":
                errors.append(re.sub(r" \(step [^)]*\)$", "", row["error"]))
                untried.append(row["config_id"] not in tried and row["status"] == "error")
                if row["config_id"] in good:
                    spared.append(row["config_id"])
                    continue
            yield row
        if good and not statuses["ok"] and (not standing or any(untried)):
            raise all_failed(batch_id, errors, worlds.height)

    tables[GENERATIONS].upsert(batch_id, harmless(), key="config_id")
    if not good and not statuses["ok"]:
        keep_only(tables, batch_id, "config_id", config_ids)
        raise all_failed(batch_id, errors, 0)
    if spared:
        log.warning("%d worlds could not be written anew, so their earlier ones stay until a rerun.", len(spared))


def _tallied(works: Iterable[Work], done: dict[str, Any]) -> Iterator[Work]:
    for work in works:
        fresh = [turn.answer.reply for turn in work.turns.values() if turn.answer and turn.answer.fresh]
        done["generated" if fresh else "reused"] += bool(work.turns)
        done["decoded_tokens"] += sum(reply.decoded_tokens for reply in fresh)
        yield work


def _behind_worlds(tables: Tables, table: Table, part: str, batch_id: str, edition: int) -> dict[str, Row]:
    """The configs or prompts of the edition's finished worlds, as they were then."""
    done = set(finished(tables, batch_id, edition)["config_id"])
    stored = (row for row in whole(tables, table, batch_id) if row["config_id"] in done and edition_of(row) == edition)
    return {row["config_id"]: row for rows in (stored, replaced(tables, batch_id, edition, part)) for row in rows}


def _store(tables: Tables, table: Table, batch_id: str, rows: list[Row], compared: list[str]) -> None:
    """Make these the batch's rows, and write only those that differ."""

    def mark(row: Row) -> list[Any]:
        return [edition_of(row), *(row[name] for name in compared)]

    stored = {row["config_id"]: mark(row) for row in tables[table].rows(batch_id, ["config_id", "edition", *compared])}
    changed = [row for row in rows if stored.pop(row["config_id"], None) != mark(row)]
    if changed or stored:
        tables[table].upsert(batch_id, changed, key="config_id", remove=set(stored))


def _configs(tables: Tables, batch_id: str, edition: int) -> dict[str, Config]:
    rows = sorted(tables[CONFIGS].rows(batch_id), key=lambda row: row["position"])
    if {edition_of(row) for row in rows} != {edition}:
        raise BranchworkError(f"The configs of {batch_id} are missing or out of date; materialise `configs` first.")
    return {row["config_id"]: Config.from_row(row) for row in rows}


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
    columns = ["prompt_id", "config_id", "mode", "background"]
    for prompt in tables[PROMPTS].rows(batch_id, columns, where=("config_id", list(missing))):
        mode = MODES[prompt["mode"]](configs[prompt["config_id"]], prompt["background"], rewrites, rules)
        yield Work.of(mode, model, asked, prompt["prompt_id"])
