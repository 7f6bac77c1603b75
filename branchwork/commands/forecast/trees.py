"""`branchwork forecast tree`, `score` and `match`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from branchwork.commands.forecast.options import FILE, adapter_option, notes_option, print_remarks
from branchwork.output import json_option, print_json, print_text
from branchwork_resources.phrases import ranged

if TYPE_CHECKING:
    from psychohistory_assets.tree import Node

_judge_option = click.option(
    "--judge",
    metavar="MODEL",
    help="The model that matches events, or `entailment` for a quick check. By default, the judge.",
)


@click.command()
@click.argument("event")
@click.option("--date", default="", help="When it happened.")
@click.option("--context", default="", help="What was known at the time.")
@notes_option
@adapter_option
@click.option("--depth", type=click.IntRange(1, 5), default=3, show_default=True)
@click.option("--seed", type=int, default=0, help="Another number draws another tree.")
@json_option
def tree(
    event: str, date: str, context: str, notes: Path | None, adapter: str, depth: int, seed: int, as_json: bool
) -> None:
    """Grow a tree of what may follow EVENT."""
    from rich.console import Console

    from branchwork_resources.models.client import Models
    from branchwork_resources.storage.tables import Tables
    from psychohistory_assets.cases.forms import typed_seed
    from psychohistory_assets.forecasting.adapters import choose_adapter
    from psychohistory_assets.forecasting.notes import read_notes, with_passages
    from psychohistory_assets.forecasting.replies import Replies
    from psychohistory_assets.forecasting.trees import grow

    tables, models = Tables(), Models()
    start, choice = typed_seed(event, date, context), choose_adapter(tables, adapter)
    written = read_notes(models, notes)
    print_remarks(written.remarks)
    passages = written.about(start)
    with (
        Console(stderr=True).status("Loading the model") as status,
        models.open(choice.model, choice.revision) as model,
    ):
        for [root] in grow(Replies(tables, model, choice.adapter, seed), [(with_passages(start, passages), depth)]):
            status.update(f"Growing the tree: {root.size() - 1} events")
    if as_json:
        return print_json(root.as_json() | {"passages": [passage.as_json() for passage in passages]})
    chance, path = root.likeliest_path()
    for passage in passages:
        print_text(f"Note of {passage.date}: {passage.text}")
    print_text(root.event)
    _print_branches(root, "", path)
    nothing = "The model wrote no whole event; try another --seed or --adapter."
    print_text(f"\n* marks the likeliest path ({chance:.1%})." if path else nothing)


@click.command()
@click.argument("cases", type=FILE)
@click.argument("trees", type=FILE)
@_judge_option
@json_option
def score(cases: Path, trees: Path, judge: str | None, as_json: bool) -> None:
    """Score TREES (JSON Lines of case_id and tree) against what happened in CASES."""
    from branchwork_resources.models.client import Models
    from psychohistory_assets.cases.problem import Problem
    from psychohistory_assets.scoring.files import score_files
    from psychohistory_assets.scoring.matching.matcher import Matcher

    with Matcher(Models(), judge) as matcher:
        metrics = score_files(matcher, cases, trees)
    if missing := metrics["cases_without_tree"]:
        click.echo(f"Cases with no tree, whose outcomes count as misses: {missing}", err=True)
    print_remarks([f"{cases}, {Problem(**problem)}" for problem in metrics["set_aside"]])
    if as_json:
        return print_json(metrics)
    values = metrics | metrics["match_coverage"]
    print_text(f"{'cases':<18} {metrics['cases']} scored, {metrics['cases_set_aside']} set aside")
    for name in ("loss", "perplexity", "brier_score", "calibration_error", "match_rate"):
        if values[name] is not None:
            print_text(f"{name:<18} {ranged(values[name], metrics['intervals'].get(name), '.3f')}")
    for name in ("exact_matches", "semantic_matches", "no_matches"):
        print_text(f"{name:<18} {values[name]}")
    for depth, part in metrics["depth_metrics"].items():
        print_text(f"depth {depth:<12} perplexity {part['perplexity']:.2f}, {part['match_rate']:.0%} matched")
    for pair in metrics["matches"]:
        if pair["actual"] != pair["predicted"]:
            print_text(f"Matched: {pair['actual']} | {pair['predicted']}")
    for flag in metrics["red_flags"]:
        print_text(f"Red flag, {flag}.")


@click.command()
@click.argument("pairs", type=FILE)
@_judge_option
@json_option
def match(pairs: Path, judge: str | None, as_json: bool) -> None:
    """Say whether each line of PAIRS (JSON Lines of actual and predicted) names one event."""
    from branchwork_resources.models.client import Models
    from psychohistory_assets.scoring.files import read_pairs
    from psychohistory_assets.scoring.matching.matcher import Matcher

    given = read_pairs(pairs)
    with Matcher(Models(), judge) as matcher:
        kinds = matcher.match(given)
    for pair, kind in zip(given, kinds, strict=True):
        if as_json:
            print_json({"actual": pair.actual, "predicted": pair.predicted, "same_event": bool(kind), "match": kind})
        else:
            print_text(f"{kind or 'different':<10} {pair.actual} | {pair.predicted}")


def _print_branches(node: "Node", indent: str, likeliest: Sequence[int]) -> None:
    """Print the tree of events below a node, with a star on each event of the likeliest path."""
    for index, child in enumerate(node.children):
        last, marked = child is node.children[-1], index in likeliest[:1]
        print_text(f"{indent}{'└─' if last else '├─'} {child.probability:.0%} {child.event}{' *' if marked else ''}")
        _print_branches(child, indent + ("   " if last else "│  "), likeliest[1:] if marked else ())
