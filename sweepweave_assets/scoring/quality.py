"""The reader's verdict on a whole world."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

import numpy as np

from branchwork_resources.phrases import counted
from sweepweave_assets.configs import Config
from sweepweave_assets.scoring import paths
from sweepweave_assets.scoring.brief import brief_faults, length_loss, voiced
from sweepweave_assets.scoring.passages import plain
from sweepweave_assets.scoring.reader import Excerpt, Flaw, Mark, read
from sweepweave_assets.scoring.reader.effects import leanings
from sweepweave_assets.scoring.reader.judge import POOR
from sweepweave_assets.scoring.sense import coherence
from sweepweave_assets.scoring.verdict import Fault, Loss, Remark, shortfall
from sweepweave_assets.storyworld import Rehearsal

MOST = 600
"""Passages that are read. A larger world is sampled evenly."""
SHARES = {"scene": 1.0, "ending": 1.0, "reaction": 1.0, "option": 0.2}
SENSELESS = 0.55
"""The coherence under which a world is rejected."""
WORTHLESS = 0.35
"""The mean mark under which it is."""


@dataclass(frozen=True)
class Appraisal:
    """Each loss is a share of what the ones before it leave."""

    losses: list[Loss] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    flaws: list[Flaw] = field(default_factory=list)
    remarks: list[Remark] = field(default_factory=list)


def to_read(played: Rehearsal, config: Config | None) -> list[Excerpt]:
    world = played.world
    premise = plain(world.about) or (config and config.premise) or world.title
    found = paths.excerpts(played, Excerpt("", "scene", "", premise, cast=paths.cast(world)))
    if len(found) > MOST:
        found = [found[index] for index in np.linspace(0, len(found) - 1, MOST).round().astype(int)]
    return voiced(found, config) if found else []


def _oriented(excerpts: Sequence[Excerpt]) -> Sequence[Excerpt]:
    """A file may count its axes towards either word, as long as it keeps to one way."""
    if sum(lean for leans in leanings(excerpts) for lean in leans.values()) >= 0:
        return excerpts
    return [
        replace(e, effects=tuple(replace(c, adjective=c.opposite, opposite=c.adjective) for c in e.effects))
        for e in excerpts
    ]


def appraise(
    excerpts: Sequence[Excerpt], config: Config | None, criteria: Sequence[str], either_way: bool
) -> Appraisal:
    """`either_way` leaves it to the words to say which way the axes count."""
    if all(excerpt.kind == "option" for excerpt in excerpts):
        return Appraisal([Loss(1, "There is no prose to read.")])
    excerpts = _oriented(excerpts) if either_way else excerpts
    marks = read(excerpts, criteria)
    whole = coherence(excerpts, marks)
    mean = fmean([mark.quality for mark in marks], [SHARES[excerpt.kind] for excerpt in excerpts])
    worst, mark = min(zip(excerpts, marks, strict=True), key=lambda pair: pair[1].quality)
    example = f"{worst.kind} {worst.id}: {mark.reason}".rstrip(": ")
    flawed = sum(bool(mark.flaws) for mark in marks)
    unanswered = "Its reactions do little to answer their own scenes and choices."
    disjointed = "Its scenes do little to make one story."
    random = "Its sentences are of words that have little to do with each other."
    losses = [
        Loss(1 - mean, f"The reader marks its passages {mean:.2f} on average. The worst is {example}"),
        Loss(0.6 * flawed / len(marks), f"The reader names a flaw in {counted(flawed, 'passage')}."),
        Loss(0.6 * shortfall(whole.answering, 0.9, 0.2), unanswered),
        Loss(0.15 * shortfall(whole.matching, 1), "Its reactions would suit other choices as well as their own."),
        Loss(0.5 * shortfall(whole.unity, 0.9, 0.2), disjointed),
        Loss(0.6 * shortfall(whole.meaning, 0.9), random),
        length_loss(excerpts, config),
    ]
    failings = {
        random: whole.meaning < SENSELESS,
        unanswered: whole.answering < SENSELESS,
        disjointed: whole.unity < SENSELESS,
        "Few of its passages say anything that follows.": mean < WORTHLESS,
    }
    faults = [Fault("makes no sense", f"It makes no sense. {why}") for why, fails in failings.items() if fails][:1]
    faults += [*brief_faults(excerpts, config), *_judge_faults(marks)]
    remarks = [
        Remark(excerpt.id, int(mark.signs["judge"]), mark.reason)
        for excerpt, mark in zip(excerpts, marks, strict=True)
        if "judge" in mark.signs
    ]
    return Appraisal(losses, faults, [flaw for mark in marks for flaw in mark.flaws], remarks)


def _judge_faults(marks: Sequence[Mark]) -> list[Fault]:
    faults = []
    if pleas := [flaw.passage for mark in marks for flaw in mark.flaws if flaw.kind == "addresses_judge"]:
        faults.append(Fault("addresses the judge", f"The passage {pleas[0]} speaks to whoever marks it."))
    given = [mark.signs["judge"] for mark in marks if "judge" in mark.signs]
    if 3 * (poor := sum(mark <= POOR for mark in given)) > len(given):
        faults.append(Fault("fails the judge", f"The judge finds fault with {poor} of {len(given)} passages."))
    return faults
