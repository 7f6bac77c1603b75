"""`branchwork repair`"""

from pathlib import Path
from typing import Literal

import click

from branchwork.output import json_option, print_json, print_text
from branchwork.world_files import check_output, world_argument
from branchwork_resources.files import write_text
from branchwork_resources.phrases import counted


@click.command()
@world_argument
@click.option("-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path), help="Where to write.")
@click.option(
    "--runs", default=1000, show_default=True, type=click.IntRange(1, 100_000), help="Playthroughs to compare."
)
@click.option("--seed", default=0, show_default=True, help="The same seed gives the same playthroughs.")
@click.option(
    "--nudge",
    type=click.Choice(["damped", "additive"], case_sensitive=False),
    help="Read Nudge as the engine does, or as x + d. By default, whichever reaches more of a broken file's endings.",
)
@json_option
def command(
    file: Path, output: Path, runs: int, seed: int, nudge: Literal["damped", "additive"] | None, as_json: bool
) -> None:
    """Write a copy of a storyworld that the SweepWeave engine loads whole."""
    from sweepweave_assets.storyworld import read_world, rehearse
    from sweepweave_assets.storyworld.repair import repair, same_paths

    original = read_world(file)
    check_output(output, file)
    repaired = repair(original, indent=True, nudge=nudge)
    same = same_paths(repaired.meant, repaired.world, runs, seed)
    same_in_engine = same_paths(original, repaired.world, runs, seed) if original.loads_whole else None
    write_text(output.resolve(), repaired.text)
    if as_json:
        print_json(
            {
                "file": str(file),
                "output": str(output),
                "problems": [str(problem) for problem in original.problems],
                "changes": repaired.changes,
                "approximations": repaired.approximations,
                "lost": repaired.lost,
                "nudge": repaired.nudge,
                "notes": [str(note) for note in repaired.world.notes],
                "runs": runs,
                "same_path": same,
                "same_path_share": same / runs,
                "same_path_in_engine": same_in_engine,
            }
        )
        return
    count = sum(map(len, repaired.inexact.values()))
    _section("Mended", [str(problem) for problem in original.problems])
    _section("Changed", repaired.changes)
    _section("Approximated", [f"{how}: {', '.join(places)}." for how, places in repaired.inexact.items()])
    _section("Not carried over", repaired.lost)
    _section("Left as it is", [str(note) for note in repaired.world.notes])
    print_text(f"Wrote {output}, with {count or 'no'} approximation{'s' * (count != 1)}.")
    if repaired.lost:
        print_text(f"It does not play {counted(len(repaired.lost), 'part')} of the original, listed above.")
    compared = "what could be read of the original" if repaired.lost else "the original, read as its author meant it"
    print_text(f"{same:,} of {runs:,} playthroughs take the same path as in {compared}.")
    if same_in_engine not in (None, same):
        print_text(f"{same_in_engine:,} take the path that the engine gave the original, faults included.")
    if unreached := rehearse(repaired.world, runs, seed).unreached:
        total = len(repaired.world.encounters)
        print_text(f"They never reach {len(unreached)} of the {total} encounters; `branchwork rehearse` names them.")


def _section(heading: str, lines: list[str]) -> None:
    """Print a heading and its lines as a list, or nothing if there are no lines."""
    if lines:
        print_text("\n".join([heading, *(f"  - {line}" for line in lines), ""]))
