"""`branchwork view`"""

import sys
import webbrowser
from pathlib import Path

import click

from branchwork.output import json_option, print_json, print_text
from branchwork.world_files import check_output, check_page_output
from branchwork_resources.digest import digest
from branchwork_resources.errors import BranchworkError
from branchwork_resources.files import read_text, write_text
from branchwork_resources.settings import Settings

_FORECAST, _TRAINING = "forecast/", "training/"


@click.command()
@click.argument("subject", metavar="FILE_OR_BATCH")
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Where to write the page.")
@click.option("--score", "scored", is_flag=True, help="Also score a FILE, which asks the judge.")
@click.option("--open/--no-open", "opened", default=None, help="Open a browser. In a terminal, the default is to.")
@json_option
def command(subject: str, output: Path | None, scored: bool, opened: bool | None, as_json: bool) -> None:
    """Write a page in which to see and play a storyworld, or a batch's report.

    The page is one file that works offline. training/BATCH is the report of a batch's training.
    """
    file = Path(subject)
    if output:
        check_page_output(output)
    if subject.startswith(_TRAINING) and not file.is_file() and file.suffix.lower() != ".json":
        path = _view_training(subject.removeprefix(_TRAINING), output)
    elif file.is_file() or file.suffix.lower() == ".json" or file.name != subject.removeprefix(_FORECAST):
        path = _view_file(file, output, scored)
    else:
        path = _view_batch(subject, output)
    if as_json:
        print_json({"path": str(path)})
    else:
        print_text(f"Wrote {click.format_filename(path)}")
    if opened or (opened is None and sys.stdout.isatty() and not as_json):
        webbrowser.open(path.as_uri())


def _view_file(file: Path, output: Path | None, scored: bool) -> Path:
    """Write the HTML report of one world file, scoring it if asked, and return the report's path."""
    from sweepweave_assets.publishing.report.exhibit import Exhibit
    from sweepweave_assets.publishing.report.page import world_page
    from sweepweave_assets.storyworld import parse_world
    from sweepweave_assets.storyworld.source import MAX_BYTES

    text = read_text(file, limit=MAX_BYTES)
    world = parse_world(text, str(file))
    path = output or Settings().home / "reports" / "worlds" / f"{file.stem[:40]}-{digest(str(file.resolve()))[:8]}.html"
    check_output(path, file)
    exhibit = Exhibit.of(world, click.format_filename(file, shorten=True))
    if scored:
        from branchwork_resources.models.client import Models
        from sweepweave_assets.scoring.scorer import open_scorer

        with open_scorer(Models()) as scorer:
            verdict = scorer.score_world(text)
        exhibit.score, exhibit.quality = verdict.score, verdict.quality
        exhibit.add_flaws(world, map(vars, verdict.flaws))
        exhibit.rejection = None if verdict.accepted else next(iter(verdict.faults), "below threshold")
        exhibit.note("Where it lost points", verdict.problems)
    write_text(path.resolve(), world_page(exhibit))
    return path.resolve()


def _view_training(name: str, output: Path | None) -> Path:
    """Write the HTML report of a batch's training, and return its path."""
    from branchwork_resources.storage.tables import Tables
    from sweepweave_assets.batch import WorldBatches
    from sweepweave_assets.publishing.report.training import write_training_report
    from sweepweave_assets.training.tables import EVALUATIONS

    tables = Tables()
    if name not in tables[EVALUATIONS].batches():
        raise BranchworkError(f"{name} has not been trained on; run `branchwork train {name}`.")
    return write_training_report(tables, name, WorldBatches(tables).load(name).threshold, output and output.resolve())


def _view_batch(name: str, output: Path | None) -> Path:
    """Write a batch's report. If both pipelines have the ID, it means the storyworlds, and `forecast/ID` the other."""
    from branchwork_resources.storage.tables import Tables
    from psychohistory_assets.evaluation.location import report_path
    from sweepweave_assets.corpus import CORPUS
    from sweepweave_assets.publishing.lookup import advice
    from sweepweave_assets.publishing.report.batch import write_report

    tables = Tables()
    if name in (known := tables[CORPUS].batches()):
        return write_report(tables, name, output and output.resolve())
    if not (written := report_path(tables, name.removeprefix(_FORECAST))).exists():
        raise BranchworkError(f"{name} is neither a file nor a batch with a report; {advice(name, known)}")
    if output:
        write_text(output.resolve(), written.read_text(encoding="utf-8"))
    return output.resolve() if output else written
