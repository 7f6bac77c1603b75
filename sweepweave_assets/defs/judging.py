"""The asset for a batch's corpus, which is selected from its scores."""

import dagster as dg

from branchwork_resources.digest import digest, source_digest
from branchwork_resources.orchestration.previews import preview
from branchwork_resources.storage.tables import Tables
from sweepweave_assets import corpus as selection
from sweepweave_assets.batch import WorldBatches, reviews
from sweepweave_assets.batch.tables import GENERATIONS
from sweepweave_assets.corpus import CORPUS, DUPLICATES, current_corpus
from sweepweave_assets.corpus.habits import ALIKE, Habits
from sweepweave_assets.corpus.selection import build_corpus
from sweepweave_assets.defs.partitions import ACCEPTANCE_RULES, AFTER_REVIEWS, OTHER_BATCHES, REVIEWS, batch_asset
from sweepweave_assets.defs.scoring import spread

# A dependency on every partition of `corpus` would be a cycle, and in a backfill one failed batch would stop the rest.
other_batches = dg.AssetSpec(
    OTHER_BATCHES,
    group_name="batch",
    kinds={"deltalake"},
    metadata={"dagster/table_name": CORPUS.name},
    description="What the other batches have accepted so far. `corpus` notes which of those worlds its own repeat, "
    "and training reads the batches that `training.batches` lists.",
)


@batch_asset(
    table=CORPUS,
    lineage={"world": ["generations.world"], "*": ["scores.score", "scores.quality", "scores.signature"]},
    deps=["scores", "generations", "configs", ACCEPTANCE_RULES, REVIEWS, OTHER_BATCHES],
    automation_condition=AFTER_REVIEWS,
    other_tables=[DUPLICATES],
    read=current_corpus,
    group_name="judging",
    kinds={"deltalake"},
    code_version=source_digest(selection, reviews),
    description="The worlds that meet the batch's rules, less duplicates. Rejected rows stay, with their reasons.",
    check_specs=[
        dg.AssetCheckSpec("accepts_some", asset="corpus", description="At least one world is accepted."),
        dg.AssetCheckSpec("few_duplicates", asset="corpus", description="At most a tenth of passing worlds repeat."),
        dg.AssetCheckSpec("varied_prose", asset="corpus", description="No phrase, image or opening is stock."),
        dg.AssetCheckSpec("varied_worlds", asset="corpus", description="Names, shapes and words differ among worlds."),
    ],
)
def corpus(context: dg.AssetExecutionContext, tables: Tables) -> dg.MaterializeResult:
    """Accept or reject each of the batch's scored worlds, and report the counts and checks to Dagster."""
    batch_id = context.partition_key
    batch = WorldBatches(tables).load(batch_id)
    chosen = build_corpus(tables, batch_id, batch, context.run.run_id)
    rows = (
        tables[CORPUS].scan(batch_id).select("world_id", "title", "score", "quality", "digest", "accepted", "rejection")
    )
    accepted = rows.filter("accepted").collect()
    tokens = tables[GENERATIONS].scan(batch_id).select("world_id", "decoded_tokens", "file_tokens")
    totals = tokens.join(accepted.lazy(), on="world_id", how="semi").drop("world_id").sum().collect().row(0, named=True)
    within = sum(count for name, count in chosen.rejections.items() if name.endswith("duplicate"))
    repeats, warn = within + chosen.also_in_other_batches, dg.AssetCheckSeverity.WARN
    return dg.MaterializeResult(
        metadata={
            "dagster/row_count": chosen.accepted + sum(chosen.rejections.values()),
            "accepted": chosen.accepted,
            "rejected": sum(chosen.rejections.values()),
            "rejections": chosen.rejections,
            "why": chosen.why,
            "threshold": batch.threshold,
            "also_in_other_batches": chosen.also_in_other_batches,
            **totals,
            **spread(accepted["score"]),
            **spread(accepted["quality"]),
            "preview": preview(rows.drop("digest").sort("score", "world_id", descending=True)),
        },
        data_version=dg.DataVersion(digest(rows.sort("world_id").collect().rows())),
        check_results=[
            dg.AssetCheckResult(
                check_name="accepts_some", passed=chosen.accepted > 0, severity=warn, description=chosen.why
            ),
            dg.AssetCheckResult(
                check_name="few_duplicates",
                passed=10 * repeats <= chosen.accepted + within,
                severity=warn,
                metadata={"within_the_batch": within, "with_other_batches": chosen.also_in_other_batches},
            ),
            _variety("varied_prose", chosen.habits, ["phrases", "images", "openings"]),
            _variety("varied_worlds", chosen.habits, ["names", "shapes"], chosen.habits.likeness),
        ],
    )


def _variety(name: str, habits: Habits, kinds: list[str], likeness: float | None = None) -> dg.AssetCheckResult:
    """Return a check that warns when habits of these kinds are too common, or the worlds are too alike."""
    stock = [f'"{habit.text}" ({habit.share:.0%})' for kind in kinds for habit in habits.commonest[kind] if habit.stock]
    figures = {kind: {habit.text: habit.share for habit in habits.commonest[kind]} for kind in kinds}
    return dg.AssetCheckResult(
        check_name=name,
        passed=not stock and (likeness is None or habits.worlds < 3 or likeness <= ALIKE),
        severity=dg.AssetCheckSeverity.WARN,
        description=f"Too common: {', '.join(stock[:5])}." if stock else None,
        metadata={**figures, **({} if likeness is None else {"likeness": likeness})},
    )
