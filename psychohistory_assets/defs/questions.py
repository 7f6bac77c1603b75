"""The ledger's forecasts for an analyst's questions, and their track record. Neither belongs to a batch."""

from pathlib import Path

import dagster as dg
from pydantic import Field

from branchwork_resources.models.client import Models
from branchwork_resources.orchestration.assets import partitioned_asset
from branchwork_resources.orchestration.runs import GPU_POOL
from branchwork_resources.storage.tables import Tables
from psychohistory_assets.answering.history import tracked_questions
from psychohistory_assets.answering.resolving import outcomes_in, resolve
from psychohistory_assets.answering.track_record import describe_summary, summary
from psychohistory_assets.defs.partitions import KEY_PREFIX
from psychohistory_assets.forecasting.adapters import BASELINE
from psychohistory_assets.forecasting.notes import read_notes


class AskConfig(dg.Config):
    """The questions to forecast, and the evidence to use."""

    file: str | None = Field(default=None, description="A file of questions.")
    question: dict[str, str] = Field(default={}, description="Or one question, with the columns of a sheet.")
    record: list[str] = Field(default=[], description="Files of resolved questions, in place of the ledger's own.")
    notes: str | None = Field(default=None, description="A folder of dated notes.")
    adapter: str = BASELINE


class ResolveConfig(dg.Config):
    """The outcomes to add to the ledger."""

    file: str | None = Field(default=None, description="A file of outcomes.")
    outcome: dict[str, str] = Field(default={}, description="Or one `id` with its `outcome` and the day `resolved`.")
    correct: bool = Field(default=False, description="Whether these take the place of outcomes already recorded.")


@partitioned_asset(
    None,
    key_prefix=KEY_PREFIX,
    group_name="questions",
    kinds={"pytorch", "sqlite"},
    pool=GPU_POOL,
)
def question_forecasts(
    context: dg.AssetExecutionContext, tables: Tables, models: Models, config: AskConfig
) -> dg.MaterializeResult:
    """Forecasts with their evidence, from what was known when each question was asked, added to the ledger."""
    # Imported here because SciPy and scikit-learn would slow every command that loads these definitions.
    from psychohistory_assets.answering.asking import answer, questions_in, read_record

    questions, remarks = questions_in(tables, config.file, config.question)
    record, left_out = read_record(tables, [Path(file) for file in config.record])
    notes = read_notes(models, Path(config.notes) if config.notes else None)
    lines, later_remarks = answer(tables, models, questions, record, notes, config.adapter)
    counts = {"forecasts": len(lines), "first_line": lines.start, "record": len(record)}
    return dg.MaterializeResult(
        metadata=counts | {"remarks": dg.MetadataValue.json([*remarks, *left_out, *notes.remarks, *later_remarks])}
    )


@partitioned_asset(
    None,
    key_prefix=KEY_PREFIX,
    deps=[question_forecasts],
    group_name="questions",
    kinds={"sqlite"},
    check_specs=[dg.AssetCheckSpec("beats_the_base_rate", asset=[KEY_PREFIX, "track_record"])],
)
def track_record(context: dg.AssetExecutionContext, tables: Tables, config: ResolveConfig) -> dg.MaterializeResult:
    """The ledger's outcomes, and the scores and calibration of the forecasts that they settle."""
    added, remarks = resolve(tables, outcomes_in(config.file, config.outcome), correct=config.correct)
    found = summary(*tracked_questions(tables))
    gain = found["sources"].get("base_rate", {}).get("gain_interval")
    return dg.MaterializeResult(
        metadata={name: found[name] for name in ("resolved", "open", "brier", "calibration_error", "seal")}
        | {"added": added, "remarks": dg.MetadataValue.json(remarks)},
        check_results=[
            dg.AssetCheckResult(
                passed=bool(gain and gain[0] > 0),
                description=describe_summary(found),
                severity=dg.AssetCheckSeverity.WARN,
            )
        ],
    )
