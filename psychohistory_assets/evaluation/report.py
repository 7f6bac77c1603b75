"""Write a batch's evaluation as one self-contained HTML page."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl
from markupsafe import Markup

from branchwork_resources.files import write_text
from branchwork_resources.storage.tables import Tables
from branchwork_resources.training import Checkpoint
from branchwork_resources.web import charts, templates
from psychohistory_assets.batch import ForecastBatches
from psychohistory_assets.cases.stored import stored_splits
from psychohistory_assets.evaluation.location import report_path
from psychohistory_assets.evaluation.summary import FORMS, Result, findings, table_row, verdicts, without_repeats
from psychohistory_assets.scoring.matching.matcher import ENTAILMENT
from psychohistory_assets.tables import FORECASTS, SCORES
from psychohistory_assets.training.checkpoints import CHECKPOINTS, folder_of

EXAMPLES = 6
_SHOWN = ("baseline", "sft", "grpo", "crowd")


def write_report(tables: Tables, batch_id: str, results: Sequence[Result], model: str, cutoff: str | None) -> Path:
    """Write a batch's results, charts and example trees to its HTML report, and return the path."""
    placed = stored_splits(tables, batch_id)
    tested = [item.case for item in placed if item.split == "test"]
    shown = without_repeats(results)
    matches = (
        tables[SCORES].scan(batch_id).filter(pl.col("matched").list.len() > 0).sort("position", "depth", "forecaster")
    )
    page = templates(Path(__file__).with_name("templates")).get_template("report.html")
    html = page.render(
        batch_id=batch_id,
        model=model,
        by_entailment=ForecastBatches(tables).load(batch_id).judge == ENTAILMENT,
        cutoff=cutoff,
        placed=placed,
        tested=tested,
        test_from=min(case.date for case in tested),
        after_cutoff=sum(case.date.isoformat() > cutoff for case in tested) if cutoff else None,
        tables={form: [table_row(result) for result in shown if result["form"] == form] for form in FORMS},
        plots={form: reliability_plot(results, form) for form in FORMS},
        trees=[r for r in results if (r["cases"], r["form"]) == ("all", "open") and r["forecaster"] in _SHOWN],
        verdicts=verdicts(results),
        findings=findings(results),
        matches=matches.collect().to_dicts(),
        curves=[chart for stage in CHECKPOINTS for chart in _curves(tables, batch_id, stage)],
        examples=[(placed[position].case, trees) for position, trees in _examples(tables, batch_id).items()],
    )
    write_text(path := report_path(tables, batch_id), html)
    return path


def reliability_plot(results: Sequence[Result], form: str) -> Markup:
    """Draw a chart of the probabilities that each forecaster stated against how often the events happened."""
    series = {
        result["forecaster"]: [(part["stated"], part["observed"], part["events"]) for part in result["reliability"]]
        for result in results
        if (result["cases"], result["form"]) == ("all", form) and result["forecaster"] in _SHOWN
    }
    labels: dict[str, Any] = {"x_label": "probability stated", "y_label": "share that happened"}
    return charts.scatter(series, title=f"Reliability, {form}", reliability=True, **labels)


def training_curve(checkpoint: Checkpoint) -> Markup:
    """Draw a chart of a checkpoint's loss or reward at each step of training."""
    names = {"sft": ("loss", "heldout_loss"), "grpo": ("reward", "calibration", "sharpness", "diversity", "coherence")}
    series = {name.replace("_", " "): checkpoint.curve(name) for name in names[checkpoint.stage]}
    before, after = (checkpoint.metrics.get(f"reward_{when}") for when in ("before", "after"))
    if before is not None and after is not None:
        series = {"held-out reward": [(0, before), (checkpoint.history[-1]["step"], after)], **series}
    return charts.lines(
        series, title=f"{checkpoint.stage.upper()} training", x_label=f"{checkpoint.stage.upper()} step"
    )


def _curves(tables: Tables, batch_id: str, stage: str) -> list[Markup]:
    """Return the training chart of each checkpoint that a batch has for this stage."""
    return [
        training_curve(Checkpoint.read(folder_of(tables, row))) for row in tables[CHECKPOINTS[stage]].rows(batch_id)
    ]


def _examples(tables: Tables, batch_id: str) -> dict[int, dict[str, Any]]:
    """Return each forecaster's trees for the first few test cases, which are not picked for quality."""
    with_trees = tables[FORECASTS].scan(batch_id).filter(pl.col("tree").is_not_null())
    examples: dict[int, dict[str, Any]] = {}
    for row in with_trees.sort("position").head(3 * EXAMPLES).collect().to_dicts():
        examples.setdefault(row["position"], {})[row["forecaster"]] = json.loads(row["tree"])
    return examples
