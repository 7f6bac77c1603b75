"""`branchwork forecast ask` and `resolve`."""

import os
import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import click

from branchwork.commands.forecast.options import FILE, adapter_option, notes_option, print_remarks
from branchwork.output import aligned, json_option, print_json, print_text
from branchwork_resources.garbage import reduced_gc
from branchwork_resources.phrases import ranged


@click.command()
@click.argument("questions", required=False)
@click.option("--record", "records", type=FILE, multiple=True, help="Resolved questions. By default, the ledger's.")
@notes_option
@adapter_option
@click.option("--id", default="", help="For one question: its name. Alone, it asks a question of the ledger again.")
@click.option("--asked", "--date", default="", help="For one question: the day of the forecast, by default today.")
@click.option("--background", "--context", default="", help="For one question: what was known at the time.")
@click.option("--crowd", default="", help="For one question: a crowd's probability of Yes, or 0.2|0.5|0.3.")
@click.option("--option", "options", multiple=True, help="For one question: each possible answer, if not Yes and No.")
@json_option
def ask(
    questions: str | None,
    records: Sequence[Path],
    notes: Path | None,
    adapter: str,
    options: Sequence[str],
    as_json: bool,
    **details: str,
) -> None:
    """Forecast QUESTIONS, a file of them or just one, and add the forecasts to the ledger."""
    typed = {name: value for name, value in (details | {"options": "\n".join(options)}).items() if value}
    if not questions and "id" not in typed:
        raise click.UsageError("Give a file of questions, one question, or the --id of one in the ledger.")
    if (file := questions and _file_named(questions)) and typed:
        raise click.UsageError(f"A file gives each question's {next(iter(typed))} in a column; leave out the option.")

    from branchwork_resources.storage.tables import Tables
    from psychohistory_assets.answering import ledger

    config = {"file": file} if file else {"question": typed | ({"question": questions} if questions else {})}
    made = _run_asset(
        "answer_questions",
        "question_forecasts",
        config
        | {"record": [str(path.absolute()) for path in records], "adapter": adapter}
        | {"notes": notes and str(notes.expanduser().absolute())},
    )
    for line in islice(ledger.lines(Tables()), made["first_line"] - 1, made["first_line"] - 1 + made["forecasts"]):
        if as_json:
            print_json(line.body["forecast"])
        else:
            _print_forecast(line.body["forecast"], with_evidence=made["forecasts"] == 1)
    if not made["record"]:
        click.echo("With no resolved questions to learn from, nothing is calibrated; give --record FILE.", err=True)


@click.command()
@click.argument("subject", metavar="[FILE_OR_ID]", required=False)
@click.argument("outcome", required=False)
@click.option("--date", default="", help="For one question: the day that it resolved, by default today.")
@click.option("--correct", is_flag=True, help="Let these outcomes take the place of ones recorded by mistake.")
@json_option
@reduced_gc()
def resolve(subject: str | None, outcome: str | None, date: str, correct: bool, as_json: bool) -> None:
    """Record the outcomes in a file, or one question's OUTCOME, and score the ledger's forecasts.

    An OUTCOME of `annul` withdraws the question from scoring, and `reopen` takes back an outcome or an annulment.
    """
    from branchwork_resources.storage.tables import Tables
    from psychohistory_assets.answering.history import tracked_questions
    from psychohistory_assets.answering.track_record import SOURCE_NAMES, describe_summary, summary

    added = 0
    if subject:
        if not outcome and (date or not os.path.isfile(subject)):  # noqa: PTH113
            raise click.UsageError("Give a file of outcomes that exists, or a question's ID and its outcome.")
        typed = {"id": subject, "outcome": outcome, "resolved": date}
        config = {"outcome": typed} if outcome else {"file": str(Path(subject).absolute())}
        added = _run_asset("resolve_questions", "track_record", config | {"correct": correct})["added"]
    found = summary(*tracked_questions(Tables()))
    if as_json:
        return print_json({"added": added} | found)
    print_text(f"Outcomes recorded: {added}. Questions still open: {found['open']}.\n{describe_summary(found)}")
    rows = [
        (SOURCE_NAMES[name], str(s["questions"]), f"{s['brier']:.3f}", ranged(s["gain"], s["gain_interval"], "+.3f"))
        for name, s in found["sources"].items()
    ]
    if rows:
        print_text("\n" + "\n".join(aligned([("Source", "Questions", "Brier", "Forecasts' gain"), *rows], 1)))


def _print_forecast(forecast: dict[str, Any], *, with_evidence: bool) -> None:
    from psychohistory_assets.answering.history import stated_in
    from psychohistory_assets.answering.track_record import SOURCE_NAMES, format_forecast

    stated = format_forecast(stated_in(forecast)) if forecast["informed"] else "No evidence, so even odds:"
    print_text(f"{stated:>4}  {forecast['question'][:160]}  [{forecast['id']}]")
    evidence = forecast["evidence"]
    if with_evidence:
        for name, estimate in evidence["estimates"].items():
            if name in evidence["weights"]:
                print_text(
                    f"      {SOURCE_NAMES[name]}: {format_forecast(estimate)} (weight {evidence['weights'][name]:g})"
                )
        for past in evidence["similar"]:
            turned = f" (counts for {past['supports']} here)" if past["supports"] not in (None, past["outcome"]) else ""
            print_text(f"      Resolved {past['outcome']}: {past['question'][:160]}{turned}")
        for passage in evidence["passages"]:
            print_text(f"      Note of {passage['date']}: {passage['text']}")
    if evidence["reason"]:
        print_text(f"      The judge's reason: {evidence['reason']}")


def _file_named(argument: str) -> str | None:
    """Return the file's path, or None for a question. A mistyped file name must not be forecast as a question."""
    named_like_one = re.search(r"\.(jsonl?|[ct]sv|txt|xlsx?|zip)$", argument, re.IGNORECASE)
    is_one_word = argument.isascii() and len(argument.split()) == 1 and not argument.endswith("?")
    # Unlike Path.exists, this takes a question that is too long to be a file's name.
    exists = os.path.exists(argument)  # noqa: PTH110
    return str(Path(argument).absolute()) if exists or named_like_one or is_one_word else None


def _run_asset(job: str, asset: str, config: dict[str, Any]) -> dict[str, Any]:
    """Run a forecasting job, print the remarks of one of its assets, and return what that asset reported."""
    from branchwork.launch import launch
    from psychohistory_assets.definitions import defs
    from psychohistory_assets.defs.partitions import KEY_PREFIX

    made = launch(defs, job, config={f"{KEY_PREFIX}__{asset}": config})[asset]
    print_remarks(made["remarks"])
    return made
