"""`branchwork rehearse`"""

from pathlib import Path
from typing import Any

import click

from branchwork.output import json_option, print_json, print_text
from branchwork.world_files import open_world, world_argument


@click.command()
@world_argument
@click.option("--runs", default=10_000, show_default=True, type=click.IntRange(1, 10**8), help="Playthroughs.")
@click.option("--seed", default=0, show_default=True, help="The same seed gives the same playthroughs.")
@json_option
def command(file: Path, runs: int, seed: int, as_json: bool) -> None:
    """Play a storyworld many times at random, and show its balance."""
    from sweepweave_assets.storyworld import rehearse
    from sweepweave_assets.storyworld.balance import balance, last_choice_predicts_ending

    world = open_world(file)
    predicted = last_choice_predicts_ending(world, runs, seed)
    report: dict[str, Any] = balance(rehearse(world, runs, seed)) | {"last_choice_predicts_ending": predicted}
    if as_json:
        print_json({"file": str(file), "seed": seed} | report)
        return
    print_text(
        f"{world.title or file.name}: {runs:,} playthroughs in {report['seconds']:.2f} s, "
        f"{report['mean_choices']:.1f} choices each on average"
    )
    if predicted is not None:
        print_text(f"The last choice alone predicts the ending in {predicted:.0%} of them.")
    if report["never_started"]:
        print_text("\nThe story cannot start: no active spool offers an encounter.")
    _section("Endings", _endings(report))
    _section("Lock-outs, where no option could be chosen", [_line(*pair) for pair in report["lockouts"].items()])
    _section("Still going round when given up", [_line(*pair) for pair in report["endless"].items()])
    _section("Gates, by how often they were open when tested", list(map(_gate, _gates_to_show(report))))
    _section("Never reached", [f"  {name}" for name in report["never_reached"]])
    _section("Notes", [f"  {note}" for note in world.notes])


def _section(heading: str, lines: list[str]) -> None:
    """Print a heading and its lines, or nothing if there are no lines."""
    if lines:
        print_text("\n".join(["", heading, *lines]))


def _line(name: str, share: float, *remarks: str) -> str:
    """Format a share as a percentage and a bar, followed by its name and any remarks."""
    figure = "<0.1%" if 0 < share < 0.001 else f"{share:.1%}"
    said = ", ".join(filter(None, remarks))
    return f"  {figure:>6}  {'█' * round(share * 20):<20}  {name}" + (f"  ({said})" if said else "")


def _endings(report: dict[str, Any]) -> list[str]:
    """Return a line for each ending, with the share of playthroughs that reach it and any warning."""
    from sweepweave_assets.storyworld.balance import FLAGS

    flags = {flag["ending"]: FLAGS[flag["flag"]] if flag["share"] else "never reached" for flag in report["flags"]}
    return [
        _line(
            name,
            report["endings"].get(name, 0),
            flags.get(name, ""),
            "the spools ran out" * (name in report["ran_out"]),
        )
        for name in report["endings"] | flags
    ]


def _gates_to_show(report: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the gates worth showing. An encounter whose gate never opens, but that links reach, is left out."""
    return [g for g in report["gates"] if g["kind"] == "option" or g["open"] or g["id"] in report["never_reached"]]


def _gate(gate: dict[str, Any]) -> str:
    """Return a line that says how often a gate (a condition on what a player can reach) was open."""
    remark = {None: "never tested", 0: "never open", 1: "always open"}.get(gate["open"], "")
    return _line(f"{gate['kind']} {gate['id']}", gate["open"] or 0, remark)
