"""The assets that write a batch: its configs, their prompts, and the generated worlds."""

import time
from functools import partial
from typing import Any

import dagster as dg
import polars as pl

from branchwork_resources.compute import Compute
from branchwork_resources.digest import digest, source_digest
from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.client import Models
from branchwork_resources.models.language import WRITER_MODEL
from branchwork_resources.orchestration.previews import preview
from branchwork_resources.orchestration.runs import GPU_POOL
from branchwork_resources.storage.tables import Tables
from branchwork_resources.storage.vectors import Vectors
from sweepweave_assets import configs as drawing
from sweepweave_assets.batch import Batch, WorldBatches
from sweepweave_assets.batch.finished import REPLACED
from sweepweave_assets.batch.rules import Rules
from sweepweave_assets.batch.tables import CONFIGS, GENERATIONS, PROMPTS
from sweepweave_assets.corpus.checks import check_file
from sweepweave_assets.defs.partitions import DEFINITION, batch_asset
from sweepweave_assets.generation.importing import import_batch
from sweepweave_assets.generation.keeping import missing_configs
from sweepweave_assets.generation.rows import TOKEN_COUNTS
from sweepweave_assets.generation.stages import PROMPTING_VERSION, write_configs, write_prompts
from sweepweave_assets.generation.writers import Writer, writers
from sweepweave_assets.generation.writing import generate_batch
from sweepweave_assets.training.checkpoints import resolve

MIX_TAG = "branchwork/mix"
"""On a run that may add one writer's worlds to another's."""
RESTORE_TAG = "branchwork/restore"
"""On a run that only brings stored worlds back."""


@batch_asset(
    deps=[DEFINITION],
    table=CONFIGS,
    lineage={"edition": ["batch_definition.edition"], "*": ["batch_definition.definition"]},
    group_name="generation",
    kinds={"deltalake"},
    code_version=source_digest(drawing),
    description="What each world is asked to be: its sizes, properties, themes and setting.",
    check_specs=[dg.AssetCheckSpec("distinct", asset="configs", blocking=True, description="No config repeats.")],
)
def configs(context: dg.AssetExecutionContext, tables: Tables) -> dg.MaterializeResult:
    """Store a config for each of the batch's worlds, and report them to Dagster."""
    batch_id = context.partition_key
    version = WorldBatches(tables).stored(batch_id)
    batch = WorldBatches(tables).parse(batch_id, version)
    manifest = write_configs(tables, batch_id, batch, context.run.run_id, version.edition)
    rows = tables[CONFIGS].scan(batch_id).collect().sort("position")
    shown = rows.lazy().select("config_id", "setting", pl.col("themes").list.join("; "), "characters", "encounters")
    return dg.MaterializeResult(
        metadata={
            "dagster/row_count": rows.height,
            "manifest": dg.MetadataValue.path(manifest),
            "estimated_tokens": int(rows["estimated_tokens"].sum()),
            "config_space": f"{batch.count():,}",
            "preview": preview(shown),
        },
        data_version=dg.DataVersion(digest(rows.select("config_id", "seed").rows())),
        check_results=[dg.AssetCheckResult(passed=rows["config_id"].n_unique() == rows.height)],
    )


@batch_asset(
    deps=[DEFINITION, "configs", "research_passages"],
    table=PROMPTS,
    lineage={
        "config_id": ["configs.config_id"],
        "mode": ["batch_definition.definition"],
        "edition": ["batch_definition.edition"],
        "background": ["research_passages.text"],
        "passage_ids": ["research_passages.passage_id"],
        "*": ["configs.setting", "configs.themes", "configs.cast", "configs.brief", "research_passages.text"],
    },
    uses=["model", "vectors"],
    group_name="generation",
    kinds={"deltalake"},
    code_version=PROMPTING_VERSION,
    description="Each world's first prompt, with any research passages. Later prompts depend on the model's replies.",
    check_specs=[
        dg.AssetCheckSpec("carry_research", asset="prompts", description="With research, each prompt has a passage.")
    ],
)
def prompts(
    context: dg.AssetExecutionContext, tables: Tables, models: Models, vectors: Vectors
) -> dg.MaterializeResult:
    """Store the first prompt for each of the batch's configs, and report them to Dagster."""
    batch_id = context.partition_key
    version = WorldBatches(tables).stored(batch_id)
    batch = WorldBatches(tables).parse(batch_id, version)
    count = write_prompts(tables, models, vectors, batch_id, batch, context.run.run_id, version.edition)
    rows = tables[PROMPTS].scan(batch_id)
    summary = rows.select("prompt_id", pl.col("passage_ids").list.len()).collect()
    bare = int((summary["passage_ids"] == 0).sum()) if batch.research else 0
    return dg.MaterializeResult(
        metadata={
            "dagster/row_count": count,
            "mode": batch.mode,
            "research_passages": int(summary["passage_ids"].sum()),
            "preview": preview(rows.select("prompt_id", pl.col("messages").list.last().struct.field("content"))),
        },
        data_version=dg.DataVersion(digest(sorted(summary["prompt_id"]))),
        check_results=[
            dg.AssetCheckResult(passed=not bare, severity=dg.AssetCheckSeverity.WARN, metadata={"without": bare})
        ],
    )


@batch_asset(
    deps=[DEFINITION, "configs", "prompts"],
    table=GENERATIONS,
    other_tables=[REPLACED],
    lineage={"config_id": ["configs.config_id"], "prompt_id": ["prompts.prompt_id"], "*": ["prompts.messages"]},
    uses=["model"],
    group_name="generation",
    kinds={"deltalake", "pytorch"},
    code_version=PROMPTING_VERSION,
    pool=GPU_POOL,
    description="Each world as a SweepWeave file, with every prompt and reply behind it. Reruns keep finished worlds.",
    check_specs=[
        dg.AssetCheckSpec("mostly_finished", asset="generations", description="At most a tenth of the worlds failed.")
    ],
)
def generations(
    context: dg.AssetExecutionContext, tables: Tables, models: Models, compute: Compute
) -> dg.MaterializeResult:
    """Write or import the batch's missing worlds, and report their counts to Dagster."""
    batch_id, began = context.partition_key, time.monotonic()
    done = _write(context, tables, models, compute) | {"seconds": round(time.monotonic() - began, 1)}
    counts = [*TOKEN_COUNTS, "file_tokens"]
    rows = tables[GENERATIONS].scan(batch_id).select("world_id", "status", "error", *counts).collect().sort("world_id")
    failed = rows.filter(pl.col("status") != "ok")
    return dg.MaterializeResult(
        metadata={
            "dagster/row_count": rows.height,
            **done,
            "failed": failed.height,
            "batch_tokens": rows.select(counts).sum().row(0, named=True),
            "preview": preview(rows.lazy().sort(pl.col("status") == "ok", maintain_order=True)),
        },
        data_version=dg.DataVersion(digest(rows.select("world_id", "status").rows())),
        check_results=[
            dg.AssetCheckResult(
                passed=10 * failed.height <= rows.height,
                severity=dg.AssetCheckSeverity.WARN,
                metadata={"failed": failed.height, "examples": failed["error"].head(5).to_list()},
            )
        ],
    )


def _write(context: dg.AssetExecutionContext, tables: Tables, models: Models, compute: Compute) -> dict[str, Any]:
    """Write, import or restore a batch's worlds, and return the counts.

    No model is opened, and no pod is started, for a batch that lacks nothing.
    """
    batch_id, run_id, tags = context.partition_key, context.run.run_id, context.run.tags
    version = WorldBatches(tables).stored(batch_id)
    batch, edition, mix = WorldBatches(tables).parse(batch_id, version), version.edition, MIX_TAG in tags
    if batch.worlds:
        return import_batch(tables, batch_id, run_id, None if RESTORE_TAG in tags else batch.worlds, edition)
    if RESTORE_TAG in tags or not missing_configs(tables, batch_id, edition):
        return generate_batch(tables, models, batch_id, run_id, {}, edition=edition, write=False)
    check_acceptance(tables, batch)
    arguments: dict[str, Any] = {"batch_id": batch_id, "run_id": run_id, "edition": edition, "mix": mix}
    arguments |= {"sampling": batch.sampling.model_dump(exclude_unset=True), "rewrites": batch.rewrites}
    arguments |= {"rules": batch.model_dump(mode="json", include=set(Rules.model_fields))}
    recorded = [Writer(version.model, version.revision or "", None)] if version.model and not batch.checkpoint else []
    author = _author(tables, models, batch, [] if mix else writers(tables, batch_id, edition) or recorded)
    arguments |= {"shards": compute.shards(models), "run_shards": partial(compute.run_shards, context, "generation")}
    done = generate_batch(tables, models, **arguments, **author)
    if done["generated"] or not version.model:
        WorldBatches(tables).record_writer(
            batch_id, version, done.get("model"), done.get("revision"), PROMPTING_VERSION
        )
    return done


def check_acceptance(tables: Tables, batch: Batch) -> None:
    """Raise an error if a file that the batch's `checks` name is missing, before any world is paid for."""
    for reference in batch.checks:
        check_file(tables, reference)


def _author(tables: Tables, models: Models, batch: Batch, earlier: list[Writer]) -> dict[str, Any]:
    """Return the arguments that name the model or checkpoint to write with.

    If the batch has `earlier` writers, it is one of them. A checkpoint brings its own base model.
    """
    model, revision, checkpoint = batch.model, batch.revision, batch.checkpoint
    if earlier:
        writer = next(
            (writer for writer in earlier if writer.model == (model or models.default_name(WRITER_MODEL))), earlier[0]
        )
        # A server would take a revision on trust.
        pinned = writer.revision if writer.is_on_disk and not models.settings.model_url else revision
        model, revision, checkpoint = writer.model, None if writer.checkpoint else pinned, writer.checkpoint
    if checkpoint is None:
        return {"model": model, "revision": revision}
    weights = resolve(tables, checkpoint)
    if not earlier and (model not in (None, weights.model) or revision not in (None, weights.revision)):
        raise BranchworkError(
            f"The checkpoint {checkpoint} belongs to {weights.model} at {weights.revision}; "
            "remove `model` and `revision` from the batch file."
        )
    named = {"model": weights.model, "revision": weights.revision, "adapter": weights.adapter}
    return named | {"checkpoint": weights.reference, "weights": weights.digest}
