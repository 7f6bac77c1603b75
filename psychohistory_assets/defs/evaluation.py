"""Forecasts for a batch's test cases, and their scores. Scoring again generates nothing."""

import dagster as dg

from branchwork_resources.compute import Compute
from branchwork_resources.digest import digest, source_digest
from branchwork_resources.models.client import Models
from branchwork_resources.orchestration.previews import text_table
from branchwork_resources.orchestration.runs import GPU_POOL
from branchwork_resources.storage.tables import Tables
from branchwork_resources.web import charts
from branchwork_resources.web.reports import report_url
from psychohistory_assets import forecasting
from psychohistory_assets.batch import ForecastBatches
from psychohistory_assets.defs.cases import splits
from psychohistory_assets.defs.checkpoints import grpo_checkpoint, sft_checkpoint
from psychohistory_assets.defs.partitions import DEFINITION, KEY_PREFIX, batch_asset
from psychohistory_assets.evaluation.forecasts import make_forecasts
from psychohistory_assets.evaluation.report import reliability_plot, write_report
from psychohistory_assets.evaluation.scores import score_forecasts
from psychohistory_assets.evaluation.summary import (
    THRESHOLDS,
    findings,
    summarise,
    table_row,
    verdicts,
    without_repeats,
)
from psychohistory_assets.scoring.version import SCORING_VERSION
from psychohistory_assets.tables import FORECASTS, SCORES


@batch_asset(
    key_prefix=KEY_PREFIX,
    deps=[DEFINITION, splits, sft_checkpoint, grpo_checkpoint],
    table=FORECASTS,
    lineage={"*": ["splits.case"]},
    group_name="evaluation",
    kinds={"pytorch", "deltalake"},
    pool=GPU_POOL,
    code_version=source_digest(forecasting),
)
def forecasts(
    context: dg.AssetExecutionContext, tables: Tables, models: Models, compute: Compute
) -> dg.MaterializeResult:
    """Forecasts of the test cases by the untrained model and by each of its two adapters."""
    batch_id = context.partition_key
    batch = ForecastBatches(tables).load(batch_id).model_dump(mode="json")
    made = compute.run(
        context, "evaluation", make_forecasts, tables=tables, models=models, batch_id=batch_id, batch=batch
    )
    return dg.MaterializeResult(metadata={"forecasts": made["forecasts"]}, data_version=dg.DataVersion(made["version"]))


@batch_asset(
    key_prefix=KEY_PREFIX,
    deps=[DEFINITION, splits, forecasts],
    table=SCORES,
    lineage={"*": ["forecasts.tree", "forecasts.spreads", "splits.case"]},
    group_name="evaluation",
    kinds={"pytorch", "deltalake"},
    pool=GPU_POOL,
    code_version=SCORING_VERSION,
    check_specs=[dg.AssetCheckSpec(name, asset=[KEY_PREFIX, "evaluation"]) for name in (*THRESHOLDS, "no_red_flags")],
)
def evaluation(
    context: dg.AssetExecutionContext, tables: Tables, models: Models, compute: Compute
) -> dg.MaterializeResult:
    """Every forecaster's scores beside the trivial baselines, with intervals and a report."""
    batch_id = context.partition_key
    batch = ForecastBatches(tables).load(batch_id).model_dump(mode="json")
    scored = compute.run(
        context, "evaluation", score_forecasts, tables=tables, models=models, batch_id=batch_id, batch=batch
    )
    results = summarise(tables[SCORES].rows(batch_id))
    report = write_report(tables, batch_id, results, scored["model"], scored["cutoff"])
    plots = {form: reliability_plot(results, form) for form in dict.fromkeys(result["form"] for result in results)}
    return dg.MaterializeResult(
        metadata={
            "report": dg.MetadataValue.path(report),
            "open": dg.MetadataValue.url(report_url(tables, report)),
            "verdict": " ".join(finding.description for finding in findings(results)),
            "results": text_table([table_row(result) for result in without_repeats(results)]),
            **{f"reliability_{form}": dg.MetadataValue.md(charts.markdown(plot)) for form, plot in plots.items()},
        },
        data_version=dg.DataVersion(digest(results)),
        check_results=[
            dg.AssetCheckResult(
                check_name=v.name,
                passed=v.passed,
                description=v.description,
                severity=dg.AssetCheckSeverity.WARN,
            )
            for v in verdicts(results)
        ],
    )
