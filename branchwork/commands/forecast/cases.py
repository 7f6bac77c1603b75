"""`branchwork forecast check` and `run`."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import click

from branchwork.commands.forecast.options import FILE
from branchwork.output import aligned, json_option, print_json, print_text
from branchwork_resources.errors import BranchworkError


@click.command()
@click.argument("file", type=FILE, required=False)
@click.option("--source", type=FILE, help="A timeline, to check in place of cases.")
@click.option("--notes", type=FILE, help="Notes, to list with the date of each passage.")
@json_option
def check(file: Path | None, source: Path | None, notes: Path | None, as_json: bool) -> None:
    """Say which cases or questions in FILE are usable, and what is wrong with the others."""
    if sum(map(bool, (file, source, notes))) != 1:
        raise click.UsageError("Give one of FILE, --source FILE and --notes FOLDER.")
    if not file:
        return _check_source(source, as_json) if source else _check_notes(notes, as_json)
    from psychohistory_assets.cases.reading import read_cases, require_usable

    found = read_cases(file)
    usable, unverified = len(found.usable) + len(found.open), sum(not case.verified for case in found.usable)
    if as_json:
        counts = {"cases": found.read, "usable": usable, "open": len(found.open), "unverified": unverified}
        print_json(counts | {"problems": [asdict(problem) for problem in found.problems]})
    else:
        for problem in found.problems:
            print_text(str(problem))
        print_text(f"Read: {found.read}. Usable: {usable}. Still open: {len(found.open)}.")
        if unverified:
            print_text(f"Usable, but citing no source for an outcome: {unverified}.")
    if not usable:
        require_usable(found, file)


@click.command()
@click.argument("batch")
@click.option("--cases", type=FILE, help="A file of cases: JSON Lines, a JSON array or CSV.")
@click.option("--source", "sources", type=FILE, multiple=True, help="A dated timeline to make cases from.")
@json_option
def run(batch: str, cases: Path | None, sources: Sequence[Path], as_json: bool) -> None:
    """Train on a batch's earlier cases and score on its later ones. BATCH is an ID, a batch file or `demo`."""
    from branchwork.launch import launch
    from branchwork_resources.storage.tables import Tables
    from psychohistory_assets.batch import ForecastBatches
    from psychohistory_assets.cases.reading import read_cases, require_usable
    from psychohistory_assets.cases.timelines import read_passages
    from psychohistory_assets.definitions import defs
    from psychohistory_assets.evaluation.summary import findings, summarise, table_row, verdicts, without_repeats
    from psychohistory_assets.tables import SCORES

    tables = Tables()

    # A mistyped file must not take the place of the one that the batch already has.
    if cases:
        require_usable(read_cases(cases), cases)
    for source in sources:
        read_passages(source)
    batch_id = ForecastBatches(tables).register(batch, cases=cases, sources=sources or None)
    made = launch(defs, "train_forecaster", batch_id)
    results = summarise(tables[SCORES].rows(batch_id))
    counts = {name: made["cases"][name] for name in ("usable", "set_aside", "unverified")}
    counts |= {name: made["splits"][name] for name in ("train", "validation", "test")}
    paths = {stage: made[f"{stage}_checkpoint"]["path"] for stage in ("sft", "grpo")}
    if as_json:
        judged = {"results": results, "checks": [asdict(verdict) for verdict in verdicts(results)]}
        return print_json({"batch": batch_id, **counts, **paths, "report": made["evaluation"]["report"], **judged})
    print_text("Cases: " + ", ".join(f"{count} {name.replace('_', ' ')}" for name, count in counts.items()) + ".\n")
    print_text("".join(f"{finding.description}\n" for finding in findings(results)))
    columns = "Form", "Forecaster", "Perplexity", "Brier, 0 to 2", "Matched or right"
    rows = [[row[name] for name in columns] for row in map(table_row, without_repeats(results))]
    print_text("\n".join(aligned([columns, *rows], text_columns=len(columns))) + "\n")
    has_trees = any(result["form"] == "open" for result in results)
    for verdict in verdicts(results) if has_trees else ():
        print_text(f"{verdict.label:<12} {verdict.name}: {verdict.description}")
    print_text(f"\nReport: {made['evaluation']['report']}")
    example = 'tree "EVENT"' if has_trees else 'ask "QUESTION"'
    print_text(f"Try it: branchwork forecast {example} --adapter {batch_id}/grpo")


def _check_source(source: Path, as_json: bool) -> None:
    """Print a file's dated passages and its problems, and fail if it has no passage."""
    from psychohistory_assets.cases.timelines import read_timeline

    found = read_timeline(source)
    if as_json:
        passages = [passage.as_json() for passage in found.passages]
        print_json({"passages": passages, "problems": [asdict(problem) for problem in found.problems]})
    else:
        for line in (*(f"{passage.date}  {passage.text[:100]}" for passage in found.passages), *found.problems):
            print_text(str(line))
    if not found.passages:
        raise BranchworkError(f"{source} has no dated passage; give a sheet of date and text, or dated lines.")


def _check_notes(path: Path | None, as_json: bool) -> None:
    """Print the dated passages that are read from an analyst's notes, and any remarks about them."""
    from branchwork_resources.models.client import Models
    from psychohistory_assets.forecasting.notes import read_notes

    notes = read_notes(Models(), path)
    if as_json:
        return print_json({"passages": [passage.as_json() for passage in notes.passages], "remarks": notes.remarks})
    for line in (*(f"{each.date}  {each.source}  {each.text[:100]}" for each in notes.passages), *notes.remarks):
        print_text(line)
