"""What training achieved, by the blind labels of the evaluated worlds. docs/training.md has the method."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from statistics import fmean

import numpy as np

from benchmarks.labelling.data import LabelledWorld, load
from benchmarks.scorer import auc
from benchmarks.training.keep_worlds import LABELLED
from branchwork_resources.models.client import Models
from branchwork_resources.phrases import ranged
from sweepweave_assets.scoring.learned import quick_scorer
from sweepweave_assets.scoring.scorer import Scorer
from sweepweave_assets.scoring.verdict import Verdict
from sweepweave_assets.storyworld.facts import original_id

WRITERS = ("base", "sft", "grpo", "teacher")
DRAWS = 10_000


def shares(worlds: Sequence[LabelledWorld], label: str, premises: Sequence[str]) -> np.ndarray:
    """Return one writer's share of passages with a label, and then the same for each resampling of the premises.

    Passages of one world fail together, so whole premises are drawn. Every writer gets the same draws.
    """
    counts = np.zeros((2, len(premises)))
    for world in worlds:
        counts[:, premises.index(premise_of(world))] = world.share(label) * len(world.labels), len(world.labels)
    drawn = np.random.default_rng(0).integers(len(premises), size=(DRAWS, len(premises)))
    hits, passages = counts[:, np.vstack([np.arange(len(premises)), drawn])].sum(axis=2)
    return hits / passages


def by_step(worlds: Sequence[LabelledWorld], scores: Mapping[str, Verdict]) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return the scores of the passages that are not broken and of those that are, for each place in the story."""
    found: defaultdict[tuple[str, bool], tuple[list[float], list[float]]] = defaultdict(lambda: ([], []))
    for world in worlds:
        for name, item in world.labels.items():
            place = "ending" if name.startswith("ending") else original_id(name).partition("_o")[0], "_o" in name
            found[place][item["label"] == "broken"].append(scores[world.name].passages[name])
    return [(np.array(others), np.array(broken)) for others, broken in found.values()]


def premise_of(world: LabelledWorld) -> str:
    """Return the ID of the config from which a world was written."""
    return world.name.removeprefix(f"{world.writer}-")


def resampled(values: np.ndarray, style: str) -> str:
    """Format a measured value, which comes first, with the 95% interval of the resampled ones that follow it."""
    return ranged(values[0], np.percentile(values[1:], [2.5, 97.5]).tolist(), style)


def measure() -> list[dict]:
    """Return a row for each measure."""
    labelled, own = [world for world in load(LABELLED) if world.labels], defaultdict(list)
    for world in labelled:
        own[world.writer].append(world)
    premises = sorted(set(map(premise_of, labelled)))
    broken = {writer: shares(own[writer], "broken", premises) for writer in WRITERS}
    with Scorer(None, learned=quick_scorer(Models())) as scorer:
        verdicts = {world.name: scorer.score_world(world.text) for world in labelled}
    rows = []
    for writer in WRITERS:
        worlds = own[writer]
        rows += [
            (f"{writer}: worlds; passages", "", f"{len(worlds)}; {sum(len(world.labels) for world in worlds)}"),
            (f"{writer}: broken", "", resampled(broken[writer], ".0%")),
            (f"{writer}: sound", "", resampled(shares(worlds, "ok", premises), ".0%")),
            (f"{writer}: would play again", "", f"{fmean(world.play_again or 0 for world in worlds):.1f}"),
            (f"{writer}: quick scorer's quality", "", f"{fmean(verdicts[w.name].quality for w in worlds):.2f}"),
            (f"{writer}: quick scorer's AUC within a step", "", auc(by_step(worlds, verdicts))),
        ]
    for stage in ("sft", "grpo"):
        rows.append(
            (f"{stage}: broken, as a multiple of base's", "0.5", resampled(broken[stage] / broken["base"], ".2f"))
        )
    for before, after in pairwise(WRITERS):
        rows.append((f"{after} less {before}: broken", "", resampled(broken[after] - broken[before], "+.0%")))
    return [{"what": what, "target": target, "measured": measured} for what, target, measured in rows]
