"""The co-writing assets, with a partition for each story."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import cache, partial
from typing import TypeVar

import dagster as dg

from branchwork_resources.digest import digest, source_digest
from branchwork_resources.errors import TransientError
from lore_assets import extraction
from lore_assets.entry import KINDS
from lore_assets.errors import ModelUnavailable
from lore_assets.search.index import StoryIndex
from lore_assets.settings import LoreSettings
from lore_assets.store import lines, passages, stories, summaries, versions
from lore_assets.store.database import Database
from lore_assets.writing import canon, faithfulness, summarising

T = TypeVar("T")

story_partitions = dg.DynamicPartitionsDefinition(name="story")

story_asset = partial(
    dg.asset, partitions_def=story_partitions, group_name="cowriting", required_resource_keys={"model", "vectors"}
)


@contextmanager
def _opened(context: dg.AssetExecutionContext) -> Iterator[Database]:
    """Open the database, and fail if the partition's story has been deleted."""
    with Database(context.resources.vectors.settings) as database:
        with database.read() as db:
            stories.get(db, context.partition_key)
        yield database


@contextmanager
def _on_demand(database: Database, opening: Callable[[], AbstractContextManager[T]]) -> Iterator[Callable[[], T]]:
    """Yield a function that opens a model or a judge the first time it is called, and close that afterwards."""
    with ExitStack() as held:

        @cache
        def opened() -> T:
            """Take the model's lock and open the model, on the first call only."""
            # A tick can start a run for every story, and each would otherwise hold a copy of the weights.
            held.enter_context(database.lock("model"))
            return held.enter_context(opening())

        yield opened


def _index(context: dg.AssetExecutionContext, database: Database) -> None:
    """Bring Milvus up to date. If it is down, the passages wait in SQLite and the step does not fail."""
    with suppress(TransientError):
        StoryIndex(database, context.resources.vectors).catch_up()


@story_asset(
    code_version=source_digest(lines),
    kinds={"sqlite", "milvus"},
    check_specs=[
        dg.AssetCheckSpec("signatures_hold", asset="story_lines", description="No line changed after it was signed."),
        dg.AssetCheckSpec("all_indexed", asset="story_lines", description="Milvus holds every passage of the story."),
    ],
)
def story_lines(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
    """The lines that writers have signed in the app, checked against their signatures and indexed for search."""
    story_id = context.partition_key
    with _opened(context) as database:
        _index(context, database)
        with database.read() as db:
            story = lines.of_story(db, story_id)
            unindexed = passages.count_unindexed(db, story_id)
    altered = [line.line_number for line in story if not line.verified]
    return dg.MaterializeResult(
        metadata={"dagster/row_count": len(story), "words": sum(len(line.line_text.split()) for line in story)},
        data_version=dg.DataVersion(canon.lines_digest(story)),
        check_results=[
            dg.AssetCheckResult(check_name="signatures_hold", passed=not altered, metadata={"altered": altered[:100]}),
            dg.AssetCheckResult(
                check_name="all_indexed",
                passed=not unindexed,
                severity=dg.AssetCheckSeverity.WARN,
                metadata={"waiting": unindexed},
            ),
        ],
    )


@story_asset(deps=[story_lines], kinds={"sqlite", "milvus"}, code_version=source_digest(extraction))
def lore_entries(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
    """Characters, locations, events and items, each citing its lines. Only new and revised lines are read."""
    story_id, settings = context.partition_key, LoreSettings()
    with _opened(context) as database:
        lines_read = extraction.list_names(database, settings, story_id)
        try:
            with _on_demand(database, context.resources.model.judge) as judge:
                extraction.settle_doubts(database, settings, judge, story_id)
        except ModelUnavailable as error:
            context.log.warning("Some kinds and aliases are still guesses. %s", error)
        with _on_demand(database, context.resources.model.open) as model:
            done = extraction.extract(database, settings, model, story_id)
        _index(context, database)
    counts = {f"{kind}s": sum(entry.entity_type == kind for entry in done.entries) for kind in KINDS}
    work = {"lines_read": lines_read + done.lines_read, "model_calls": done.model_calls}
    return dg.MaterializeResult(
        metadata={"dagster/row_count": len(done.entries), **counts, **work},
        data_version=dg.DataVersion(digest([(entry.entity_type, entry.text) for entry in done.entries])),
    )


@story_asset(deps=[story_lines], kinds={"sqlite", "milvus"}, code_version=source_digest(summarising))
def story_summaries(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
    """A summary of every ten lines. Only blocks that are new or have changed are written."""
    with _opened(context) as database, _on_demand(database, context.resources.model.open) as model:
        written = summarising.summarise(database, model, context.partition_key)
        _index(context, database)
        with database.read() as db:
            stored = summaries.of_story(db, context.partition_key)
    return dg.MaterializeResult(
        metadata={"dagster/row_count": len(stored), "written": written},
        data_version=dg.DataVersion(digest([summary.text for summary in stored])),
    )


@story_asset(deps=[story_lines], kinds={"sqlite"}, code_version=source_digest(canon, faithfulness))
def canonical_story(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
    """The story polished into finished prose. A new version is made only if the lines have changed."""
    story_id = context.partition_key
    with _opened(context) as database, _on_demand(database, context.resources.model.open) as model:
        with database.read() as db:
            current = canon.lines_digest(lines.of_story(db, story_id))
            latest = next(iter(versions.of_story(db, story_id)), None)
        if latest is None or latest.source_digest != current:
            latest = canon.canonicalize(database, model, story_id)
    shown = "id", "version", "original_lines_count", "parts", "parts_as_written", "canonicalized_by"
    return dg.MaterializeResult(
        metadata={name: getattr(latest, name) for name in shown}, data_version=dg.DataVersion(str(latest.id))
    )
