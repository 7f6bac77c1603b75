"""Prepares one world for display on a page: its scores and flaws, its graph, its endings and its story."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from branchwork_resources.phrases import counted
from sweepweave_assets.publishing.report.graph import branching_graph
from sweepweave_assets.publishing.report.playable import originals, playable
from sweepweave_assets.scoring.reading_age import reading_age_of
from sweepweave_assets.storyworld import Rehearsal, World, rehearse
from sweepweave_assets.storyworld.balance import FLAGS, balance
from sweepweave_assets.storyworld.links import story_order
from sweepweave_assets.storyworld.passages import Passages
from sweepweave_assets.storyworld.wording import caveat, readable

RUNS = 2048
MOST_NOTES = 30


@dataclass
class Exhibit:
    """The data behind a world's card. `play` is None for a failed generation, or a world too large for the page."""

    title: str
    source: str | None  # its file
    world_id: str | None = None
    about: str = ""
    tags: list[str] = field(default_factory=list)
    reading_age: float | None = None
    score: float | None = None
    rejection: str | None = None
    unscored: bool = False  # its batch has yet to accept or reject it
    quality: float | None = None
    flaws: dict[str, list[dict[str, str]]] = field(default_factory=dict)  # by passage, such as scene:dock
    warning: str | None = None
    problems: list[str] = field(default_factory=list)  # that the warning is about
    notes: dict[str, list[str]] = field(default_factory=dict)
    play: dict[str, Any] | None = None

    @classmethod
    def of(cls, world: World, source: str | None) -> Self:
        """Rehearse a world, and gather its graph, endings, story and load warnings for its card."""
        played = rehearse(world, RUNS)
        graph = branching_graph(played)
        play = {
            "runs": RUNS,
            "mean_choices": played.mean_choices,
            "story": playable(world),
            "order": _reading_order(world, [node["encounter"] for node in graph["nodes"]]),
            "gates": [option.index for option in world.options if played.shut[option.index]],
            "graph": graph,
            "endings": _endings(played),
            "unreached": [e.title or e.id for e in world.encounters if not played.visits[e.index]],
        }
        exhibit = cls(world.title or source or "Untitled", source, about=readable(world.about), play=play)
        exhibit.reading_age = reading_age_of(world)
        if world.problems:
            count = counted(sum(len(problem.places) or 1 for problem in world.problems), "fault")
            exhibit.warning = f"{caveat(world)} It has {count}; run “branchwork repair” on it for a mended copy."
            exhibit.problems = _capped([str(problem) for problem in world.problems])
        exhibit.note("What the engine passes over", [str(note) for note in world.notes])
        return exhibit

    def note(self, heading: str, lines: list[str]) -> None:
        """Add a list of remarks to the card under a heading, unless it is empty."""
        if lines:
            self.notes[heading] = _capped(lines)

    def add_flaws(self, world: World, flaws: Iterable[Mapping[str, str]]) -> None:
        """Put each of the scorer's flaws on its passage. One that names no passage becomes a note."""
        passages, others = Passages(world), []
        for flaw in flaws:
            if passage := passages.get(flaw["passage"]):
                self.flaws.setdefault(passage.name, []).append({"kind": flaw["kind"], "reason": flaw["reason"]})
            else:
                others.append(flaw["reason"])
        self.note("Flaws of the whole", others)


def _capped(lines: list[str]) -> list[str]:
    """Cut a list of remarks down to `MOST_NOTES`, with a line that counts the rest."""
    more = len(lines) - MOST_NOTES
    return [*lines[:MOST_NOTES], f"And {more:,} more."] if more > 0 else lines


def _reading_order(world: World, drawn: list[int]) -> list[int]:
    """Return the encounters' indexes in the order in which the page lists them.

    Those in the graph come first, and each scene's clones come straight after it.
    """
    first = originals(world)
    places = {node: place for place, node in enumerate(dict.fromkeys(first[i] for i in [*drawn, *story_order(world)]))}
    return sorted(range(len(first)), key=lambda index: places[first[index]])


def _endings(played: Rehearsal) -> list[dict[str, Any]]:
    """List every way in which play stopped, and every written ending that play never reached."""
    report = balance(played)
    by_id = {encounter.id: encounter for encounter in played.world.encounters}
    rows = {(name, "ending"): (share, "") for name, share in report["endings"].items()}
    for flag in report["flags"]:
        rows[flag["ending"], "ending"] = flag["share"], FLAGS[flag["flag"]] if flag["share"] else "never reached"
    for name, share in report["ran_out"].items():
        rows.pop((name, "ending"))
        rows[name, "ran out"] = share, "dead end: the spools ran out"
    rows |= {(name, "fault"): (share, "locked out") for name, share in report["lockouts"].items()}
    rows |= {(name, "fault"): (share, "never ends") for name, share in report["endless"].items()}
    first, merged = originals(played.world), dict[tuple[int, str], dict[str, Any]]()
    for (name, kind), (share, remark) in rows.items():
        key = first[by_id[name].index], kind
        if earlier := merged.get(key):  # A remark on one clone's share says nothing about the whole ending's.
            share, remark = earlier["share"] + share, remark if remark == earlier["remark"] else ""
        shown = "ending" if kind == "ending" else "fault"
        merged[key] = {"encounter": key[0], "kind": shown, "share": share, "remark": remark}
    return list(merged.values())
