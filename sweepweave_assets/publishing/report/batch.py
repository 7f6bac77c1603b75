"""Writes a batch's report from its tables."""

from pathlib import Path

from branchwork_resources.batches.ids import check_batch_id
from branchwork_resources.files import write_text
from branchwork_resources.storage.tables import Tables
from sweepweave_assets.corpus.stock import batch_habits
from sweepweave_assets.publishing.report import figures
from sweepweave_assets.publishing.report.page import render
from sweepweave_assets.publishing.report.sample import sample


def write_report(tables: Tables, batch_id: str, path: Path | None = None) -> Path:
    """Write a batch's HTML report to `path`, or else to its usual place under the home, and return the path."""
    path = path or tables.home / "reports" / "sweepweave" / f"{check_batch_id(batch_id)}.html"
    write_text(path, batch_page(tables, batch_id))
    return path


def batch_page(tables: Tables, batch_id: str) -> str:
    """Return the HTML of a batch's report, with its figures and a sample of its worlds to play."""
    rows = figures.judged_worlds(tables, batch_id)
    if rows.is_empty():
        return render("empty.html", [], title=batch_id)
    return render(
        "batch.html",
        sample(tables, batch_id, rows),
        title=batch_id,
        total=rows.height,
        sources=figures.sources(rows),
        funnel=figures.funnel(rows),
        score_chart=figures.score_chart(rows),
        components=figures.component_spread(rows),
        rejections=figures.rejections(rows),
        habits=batch_habits(tables, batch_id),
        coverage=figures.coverage(rows),
        reading_ages=figures.reading_ages(tables, batch_id, rows),
        costs=figures.costs(rows),
    )
