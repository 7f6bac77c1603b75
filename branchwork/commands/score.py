"""`branchwork score`."""

from dataclasses import asdict
from pathlib import Path

import click

from branchwork.output import json_option, print_json, print_text
from branchwork_resources.errors import BranchworkError
from branchwork_resources.files import read_text


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path, readable=False))
@click.option("--criterion", "criteria", multiple=True, help="What the judge asks of every passage; may be repeated.")
@click.option("--against", type=click.Path(path_type=Path), help="Have the judge compare each FILE with this one.")
@json_option
def command(files: tuple[Path, ...], criteria: tuple[str, ...], against: Path | None, as_json: bool) -> None:
    """Score storyworlds out of 6.0, with their quality, their flaws and a reason for every lost point.

    Each FILE is played and its prose is read, by the rubric that filters the corpus. A folder stands for the JSON files
    in it. The exit status is 1 only if a file cannot be read. Both options need BRANCHWORK_JUDGE_MODEL.
    """
    from sweepweave_assets.scoring.pairs import compare
    from sweepweave_assets.scoring.reader.judge import judge, judge_version
    from sweepweave_assets.scoring.rubric import score_world
    from sweepweave_assets.scoring.verdict import MAXIMUM, THRESHOLD, WEIGHTS, Verdict
    from sweepweave_assets.storyworld.source import MAX_BYTES

    judge_version(criteria)
    model = judge()
    if against and not model:
        raise BranchworkError("Only a larger model can compare two worlds; set BRANCHWORK_JUDGE_MODEL to one.")
    rival = read_text(against, limit=MAX_BYTES) if against else None
    unread = []
    for path in [path for given in files for path in _inside(given)]:
        try:
            text = read_text(path, limit=MAX_BYTES)
        except BranchworkError as error:
            unread.append(str(error))
            verdict = Verdict(0.0, dict.fromkeys(WEIGHTS, 0.0), [str(error)], ["unreadable"])
        else:
            verdict = score_world(text, criteria=criteria)
        accepted = verdict.score >= THRESHOLD
        compared = compare(model, text, rival, criteria) if model and rival and verdict.signature else None
        if as_json:
            figures = {key: value for key, value in asdict(verdict).items() if key not in ("title", "signature")}
            preference = {"preferred": compared.win, "reasons": compared.reasons} if compared else {}
            print_json({"file": str(path), **figures, "accepted": accepted, **preference})
            continue
        held = f" ({', '.join(verdict.faults)})" if verdict.faults else ""
        print_text(f"{path}: {verdict.score:.3f} of {MAXIMUM}, {'accepted' if accepted else 'rejected'}{held}")
        for name, points in verdict.components.items():
            print_text(f"  {name:<17}{points:.2f} of {WEIGHTS[name]}")
        print_text(f"  {'quality':<17}{verdict.quality:.2f} of 1.0")
        if compared:
            print_text(f"  The judge prefers it in {2 * compared.win:.0f} of 2 orders. {' '.join(compared.reasons)}")
        flaws = [f"{flaw.passage}, {flaw.kind}: {flaw.reason}" for flaw in verdict.flaws]
        print_text("".join([*(f"  ! {flaw}\n" for flaw in flaws), *(f"  - {line}\n" for line in verdict.problems)]))
    if unread:
        raise BranchworkError(unread[0])


def _inside(path: Path) -> list[Path]:
    found = [file for file in path.glob("*.[jJ][sS][oO][nN]") if not file.name.startswith(".")]
    return sorted(found) or [path]
