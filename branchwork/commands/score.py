"""`branchwork score`."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from branchwork.output import json_option, print_json, print_text
from branchwork_resources.errors import BranchworkError
from branchwork_resources.files import read_text

if TYPE_CHECKING:
    from sweepweave_assets.scoring.pairs import Preference
    from sweepweave_assets.scoring.scorer import Scorer
    from sweepweave_assets.scoring.verdict import Verdict

_IN_FLIGHT = 32
_AUDIENCES = click.Choice(["children", "general", "adult"], case_sensitive=False)


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path, readable=False))
@click.option("--audience", type=_AUDIENCES, default="general", show_default=True, help="Who will read the worlds.")
@click.option("--forbid", multiple=True, help="Something that rejects a world, in plain words; may be repeated.")
@click.option("--criterion", "criteria", multiple=True, help="What the judge asks of every passage; may be repeated.")
@click.option("--against", type=click.Path(path_type=Path), help="Have the judge compare each FILE with this one.")
@json_option
def command(
    files: tuple[Path, ...],
    audience: str,
    forbid: tuple[str, ...],
    criteria: tuple[str, ...],
    against: Path | None,
    as_json: bool,
) -> None:
    """Score storyworlds out of 6.0, with their quality, their flaws and a reason for every lost point.

    Each FILE is played, and a language model judges its passages, as for a batch's corpus. A folder stands for the
    JSON files in it. The exit status is 1 only if a file cannot be read.
    """
    from pydantic import ValidationError

    from branchwork_resources.models.client import Models
    from sweepweave_assets.batch.rules import Rules
    from sweepweave_assets.scoring.pairs import compare
    from sweepweave_assets.scoring.scorer import open_scorer
    from sweepweave_assets.storyworld import parse_world
    from sweepweave_assets.storyworld.source import MAX_BYTES

    try:
        rules = Rules.model_validate({"audience": audience, "forbid": forbid, "criteria": criteria})
    except ValidationError:
        raise click.UsageError("Each --forbid and --criterion needs from 1 to 1,000 characters.") from None
    rival = parse_world(read_text(against, limit=MAX_BYTES), str(against)) if against else None
    unread = []
    with open_scorer(Models(), rules) as scorer:
        for path, text, future in _submit_all(scorer, [path for given in files for path in _files_at(given)]):
            verdict = future.result()
            if text is None:
                unread.append(verdict.problems[0])
            compared = None
            if rival and text and verdict.signature and "invalid JSON" not in verdict.faults:
                assert scorer.judge
                compared = compare(scorer.judge, parse_world(text), rival, criteria)
            (_print_json if as_json else _print_text)(path, verdict, compared)
    if unread:
        raise BranchworkError(unread[0])


def _files_at(path: Path) -> list[Path]:
    """Return the JSON files in a folder, or the path itself if it has none."""
    found = [file for file in path.glob("*.[jJ][sS][oO][nN]") if not file.name.startswith(".")]
    return sorted(found) or [path]


def _submit_all(scorer: "Scorer", paths: list[Path]) -> Iterator[tuple[Path, str | None, "Future[Verdict]"]]:
    """Yield each file's text, if it can be read, and its verdict, with the next files already under way."""
    from sweepweave_assets.scoring.verdict import WEIGHTS, Verdict
    from sweepweave_assets.storyworld.source import MAX_BYTES

    waiting: deque[tuple[Path, str | None, Future[Verdict]]] = deque()
    for path in paths:
        try:
            text = read_text(path, limit=MAX_BYTES)
        except BranchworkError as error:
            unreadable: Future[Verdict] = Future()
            waiting.append((path, None, unreadable))
            unreadable.set_result(Verdict(0.0, dict.fromkeys(WEIGHTS, 0.0), [str(error)], ["unreadable"]))
        else:
            waiting.append((path, text, scorer.submit_world(text)))
        if len(waiting) >= _IN_FLIGHT:
            yield waiting.popleft()
    yield from waiting


def _print_json(path: Path, verdict: "Verdict", compared: "Preference | None") -> None:
    """Print a world's score, and any comparison with another world, as one line of JSON."""
    figures = {key: value for key, value in asdict(verdict).items() if key not in ("title", "signature")}
    preference = {"preferred": compared.win, "reasons": compared.reasons} if compared else {}
    print_json({"file": str(path), **figures, "accepted": verdict.accepted, **preference})


def _print_text(path: Path, verdict: "Verdict", compared: "Preference | None") -> None:
    """Print a world's score, its components and its flaws, and any comparison with another world."""
    from sweepweave_assets.scoring.verdict import MAXIMUM, WEIGHTS

    held = f" ({', '.join(verdict.faults)})" if verdict.faults else ""
    print_text(f"{path}: {verdict.score:.3f} of {MAXIMUM}, {'accepted' if verdict.accepted else 'rejected'}{held}")
    for name, points in verdict.components.items():
        print_text(f"  {name:<17}{points:.2f} of {WEIGHTS[name]}")
    print_text(f"  {'quality':<17}{verdict.quality:.2f} of 1.0")
    if compared:
        said = {1: "prefers it", 0: "prefers the other", 0.5: "prefers neither", None: "gave no answer"}[compared.win]
        print_text(f"  The judge {said}. {' '.join(compared.reasons)}")
    flaws = [f"{flaw.passage}, {flaw.kind}: {flaw.reason}" for flaw in verdict.flaws]
    print_text("".join([*(f"  ! {flaw}\n" for flaw in flaws), *(f"  - {line}\n" for line in verdict.problems)]))
