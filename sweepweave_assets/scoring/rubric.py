"""The one rubric, which filters the corpus, answers `branchwork score` and rewards training."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic_core import from_json

from branchwork_resources.digest import source_digest
from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.entailment import CAREFUL
from branchwork_resources.models.pretrained import locate
from sweepweave_assets import scoring, storyworld
from sweepweave_assets.configs import Config
from sweepweave_assets.scoring import fluency, mechanics
from sweepweave_assets.scoring.likeness import EMBEDDER
from sweepweave_assets.scoring.passages import Choice, Passage, Scene, name_words, passages, plain, told
from sweepweave_assets.scoring.prose import judge_prose
from sweepweave_assets.scoring.quality import appraise, to_read
from sweepweave_assets.scoring.reader import Excerpt, likelihood
from sweepweave_assets.scoring.reader.judge import judge_version
from sweepweave_assets.scoring.reader.marks import marks
from sweepweave_assets.scoring.signature import signature
from sweepweave_assets.scoring.soundness import play_faults
from sweepweave_assets.scoring.verdict import WEIGHTS, Fault, Loss, Verdict, remaining, scaled
from sweepweave_assets.storyworld import Rehearsal, World, parse_json, rehearse, schema_problems, world_from

RUNS = 2048
FIRST_FAULT, FURTHER_FAULT = 0.8, 0.95
"""What faults multiply the score by. Even a perfect 6.0 falls under 5.0, and better still ranks above worse."""
UNREADABLE = 0.3
"""The quality under which a world is rejected. Babble that keeps to its subject passes each single test."""

CODE_VERSION = source_digest(scoring, storyworld)
"""Follows the source of the rubric and the player, so that no change to either leaves an old score standing."""


def rubric_version(criteria: Sequence[str] = ()) -> str:
    revisions = [locate(model).revision[:8] for model in (fluency.MODEL, EMBEDDER, likelihood.MODEL, CAREFUL)]
    return "-".join(filter(None, [CODE_VERSION, *revisions, judge_version(criteria)]))


def score_world(
    text: str | None, config: Config | None = None, *, failure: str | None = None, criteria: Sequence[str] = ()
) -> Verdict:
    """Judge a file's text or a model's reply. With no config, sizes are judged against the smallest there is.

    `failure` says why generation stopped short. What it left earns partial credit, and stays under the threshold.
    """
    return score_worlds([(text, config, failure)], criteria)[0]


def score_worlds(
    worlds: Iterable[tuple[str | None, Config | None, str | None]], criteria: Sequence[str] = ()
) -> list[Verdict]:
    """`score_world` for each text, config and failure. The models read all their passages together."""
    sheets = [_played(*world) for world in worlds]
    if len(sheets) > 1:
        marks([excerpt for sheet in sheets for excerpt in sheet.excerpts])
    return [sheet.verdict(criteria) for sheet in sheets]


@dataclass
class _Sheet:
    """A component that has no entry in `losses` could not be judged, for a reason among the faults, and earns 0."""

    config: Config | None
    world: World | None = None
    scenes: list[Scene] = field(default_factory=list)
    excerpts: list[Excerpt] = field(default_factory=list)
    losses: dict[str, list[Loss]] = field(default_factory=dict)
    faults: list[Fault] = field(default_factory=list)
    diagnostics: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def verdict(self, criteria: Sequence[str]) -> Verdict:
        if self.world is None:
            return self._totalled()
        names = name_words(character.name for character in self.world.characters)
        craft, faults = judge_prose(self.scenes, _topics(self.world, self.config), names)
        # Our compiler counts an axis up towards its second word, in every world that it dates.
        compiled = self.config and self.world.author == "Branchwork" and self.world.document.get("creation_time")
        read = appraise(self.excerpts, self.config, criteria, either_way=not compiled)
        self.losses["prose"] = scaled([], read.losses)
        left = remaining(self.losses["prose"])
        self.losses["prose"] += [Loss(left * loss.share, loss.reason) for loss in craft]
        self.faults += faults + read.faults
        quality = round(remaining(self.losses["prose"]), 4)
        if quality < UNREADABLE and not self.faults:
            self.faults.append(Fault("makes no sense", f"It makes little sense, at a quality of {quality:.2f}."))
        return replace(
            self._totalled(),
            title=self.world.title,
            signature=signature((p.text for p in passages(self.scenes)), names),
            quality=quality,
            flaws=read.flaws,
        )

    def _totalled(self) -> Verdict:
        earned = {name: WEIGHTS[name] * remaining(losses) for name, losses in self.losses.items()}
        components = {name: round(earned.get(name, 0.0), 4) for name in WEIGHTS}
        scale = FIRST_FAULT * FURTHER_FAULT ** (len(self.faults) - 1) if self.faults else 1
        lost = [(WEIGHTS[name] * loss.share, name, loss.reason) for name in self.losses for loss in self.losses[name]]
        reasons = [f"{name} -{points:.3f}: {why}" for points, name, why in sorted(lost, reverse=True) if points >= 5e-4]
        problems = [*(fault.reason for fault in self.faults), *self.diagnostics, *reasons, *self.notes]
        score = round(sum(components.values()) * scale, 4)
        return Verdict(score, components, problems, [fault.name for fault in self.faults])


def _played(text: str | None, config: Config | None, failure: str | None) -> _Sheet:
    """All that can be judged with no model."""
    sheet = _Sheet(config)
    if failure:
        sheet.faults.append(Fault("failed generation", f"Generation failed: {failure.rstrip('.')}."))
    if text is None:
        sheet.faults = sheet.faults or [Fault("failed generation", "There is no world to score.")]
        return sheet
    if (world := _load(text, sheet)) is None:
        return sheet
    _check_format(world, sheet)
    played = rehearse(world, RUNS)
    sheet.faults += play_faults(played)
    sheet.losses["structure"] = mechanics.structure(played, config or mechanics.SMALLEST)
    sheet.losses["effect_diversity"] = mechanics.effect_diversity(played)
    sheet.losses["secret_paths"] = mechanics.secret_paths(played)
    sheet.losses["multiple_endings"] = mechanics.multiple_endings(played)
    sheet.world, sheet.scenes, sheet.excerpts = world, _scenes(played), to_read(played, config)
    return sheet


def _load(text: str, sheet: _Sheet) -> World | None:
    try:
        document = parse_json(text)
        sheet.losses["valid_json"] = []
    except BranchworkError as error:
        sheet.faults.append(Fault("invalid JSON", str(error)))
        document = _beginning(text)
    try:
        return world_from(document)
    except BranchworkError as error:
        if "valid_json" in sheet.losses:
            sheet.faults.append(Fault("not a storyworld", str(error)))
        return None


def _beginning(text: str) -> Any:
    """As much of a file that was cut short as can be read."""
    try:
        return from_json(text[text.index("{") :], allow_partial=True, allow_inf_nan=False)
    except (ValueError, TypeError):
        return None


def _check_format(world: World, sheet: _Sheet) -> None:
    """Kinds of problem are counted and not their share of the file, which sound padding would dilute."""
    sheet.diagnostics, sheet.notes = list(map(str, world.problems)), [f"Note: {note}" for note in world.notes]
    kinds = len({problem.kind for problem in world.problems})
    if not world.loads_whole:
        sheet.faults.append(Fault("does not load whole", "The engine would not load this file whole."))
        loss = Loss(1 - 0.5 * 0.8 ** (kinds - 1), "The engine would refuse, drop or misread parts of the file.")
    elif kinds:
        sheet.faults.append(Fault("misplayed by the engine", "The engine would not play this file as it is written."))
        loss = Loss(0.5 - 0.3 * 0.8 ** (kinds - 1), "The engine would misread parts of the file.")
    else:
        departures = schema_problems(world.document)
        loss = Loss(0.2 * bool(departures), f"The file departs from the schema at {'; '.join(departures[:3])}.")
    sheet.losses["schema_valid"] = [loss]


def _scenes(played: Rehearsal) -> list[Scene]:
    return [
        Scene(
            plain(encounter.title),
            Passage("scene", encounter.id, told(encounter)),
            [
                Choice(
                    Passage("option", option.id, plain(option.text)),
                    [Passage("reaction", r.id, plain(r.text)) for r in mechanics.fired(played, option)],
                )
                for option in encounter.options
                if played.opened[option.index]
            ],
        )
        for encounter in mechanics.reached(played)
    ]


def _topics(world: World, config: Config | None) -> list[str]:
    """What was asked for, or else what the world says of itself."""
    topics = [config.setting, *config.topics] if config else [f"{world.title}. {plain(world.about)}"]
    return [topic for topic in topics if topic.strip(". ")]
