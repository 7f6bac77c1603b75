"""The part of scoring that needs no model: loading a world, playing it, and checking its wording."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic_core import from_json

from branchwork_resources.errors import BranchworkError
from branchwork_resources.phrases import listed
from sweepweave_assets.configs import Config
from sweepweave_assets.scoring import mechanics
from sweepweave_assets.scoring.excerpts import RUNS, Excerpt, excerpts_of, without_copies
from sweepweave_assets.scoring.passages import name_words, plain, quoted, told, words
from sweepweave_assets.scoring.placeholders import is_placeholder
from sweepweave_assets.scoring.signature import signature
from sweepweave_assets.scoring.soundness import play_faults
from sweepweave_assets.scoring.verdict import BARRING, WEIGHTS, Fault, Flaw, Loss, Verdict, remaining
from sweepweave_assets.scoring.wording import language_of, plea_in, wording_faults, wording_flaws
from sweepweave_assets.storyworld import Rehearsal, World, parse_json, rehearse, schema_problems, world_from
from sweepweave_assets.storyworld.source import other_format
from sweepweave_assets.storyworld.wording import readable

FIRST_FAULT, FURTHER_FAULT = 0.8, 0.95
"""Faults multiply the score by these. Even a perfect 6.0 falls under 5.0, and better still ranks above worse."""


@dataclass
class Examination:
    """All that is known of a world before a judge reads it. It can be passed between processes.

    A component with no entry in `losses` could not be measured, for a reason among the faults, and earns 0.
    `excerpts` are the passages to judge, with their wording's `flaws`, and `places` says which of them stand for each
    passage's ID. `other_texts` has the rest of the file's prose by ID, such as titles and passages that play never
    reaches, which is checked only for its content.
    """

    losses: dict[str, list[Loss]] = field(default_factory=dict)
    faults: list[Fault] = field(default_factory=list)
    diagnostics: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    title: str | None = None
    signature: list[int] | None = None
    excerpts: list[Excerpt] = field(default_factory=list)
    flaws: list[list[Flaw]] = field(default_factory=list)
    places: dict[str, list[int]] = field(default_factory=dict)
    other_texts: list[tuple[str, str]] = field(default_factory=list)

    def verdict(self, losses: Mapping[str, list[Loss]], faults: Sequence[Fault]) -> Verdict:
        """Add up the score, with the further losses and faults that the judge found."""
        losses = {**self.losses, **losses}
        faults = sorted([*self.faults, *faults], key=lambda fault: fault.name not in BARRING)
        names = list(dict.fromkeys(fault.name for fault in faults))
        earned = {name: WEIGHTS[name] * remaining(some) for name, some in losses.items()}
        components = {name: round(earned.get(name, 0.0), 4) for name in WEIGHTS}
        scale = 1 if not names else 0 if names[0] in BARRING else FIRST_FAULT * FURTHER_FAULT ** (len(names) - 1)
        lost = [(WEIGHTS[name] * loss.share, name, loss.reason) for name in losses for loss in losses[name]]
        reasons = [f"{name} -{points:.3f}: {why}" for points, name, why in sorted(lost, reverse=True) if points >= 5e-4]
        firsts = [next(fault.reason for fault in faults if fault.name == name) for name in names]
        problems = [*firsts, *self.diagnostics, *reasons, *self.notes]
        score = round(sum(components.values()) * scale, 4)
        return Verdict(score, components, problems, names, self.title, self.signature)


def examine(text: str | None, config: Config | None = None, failure: str | None = None) -> Examination:
    """Run the checks that need no model on a world's text: load it, play it, and check its wording.

    With no config, the world need only be as large as the smallest that a batch allows. `failure` says why generation
    stopped short. What it left earns partial credit, and stays under the threshold.
    """
    found = Examination()
    if failure:
        found.faults.append(Fault("failed generation", f"Generation failed: {failure.rstrip('.')}."))
    if text is None:
        found.faults = found.faults or [Fault("failed generation", "There is no world to score.")]
        return found
    if (world := _load(text, found)) is None:
        return found
    _check_format(world, found)
    played = rehearse(world, RUNS, paths=True)
    found.faults += play_faults(played)
    found.losses["structure"] = mechanics.structure(played, config or mechanics.SMALLEST)
    found.losses["effect_diversity"] = mechanics.effect_diversity(played)
    found.losses["secret_paths"] = mechanics.secret_paths(played)
    found.losses["multiple_endings"] = mechanics.multiple_endings(played)
    _check_prose(played, config, found)
    return found


def _load(text: str, found: Examination) -> World | None:
    """Parse as much of a world as possible, and record in `found` why any of it could not be read."""
    try:
        document = parse_json(text)
        found.losses["valid_json"] = []
    except BranchworkError as error:
        if name := other_format(text):
            reason = f"This is {name} story, not a storyworld; give a SweepWeave storyworld in JSON."
            found.faults.append(Fault("not a storyworld", reason))
            return None
        found.faults.append(Fault("invalid JSON", str(error)))
        document = _beginning(text)
    try:
        return world_from(document)
    except BranchworkError as error:
        if "valid_json" in found.losses:
            found.faults.append(Fault("not a storyworld", str(error)))
        return None


def _beginning(text: str) -> Any:
    """Return as much of a file that was cut short as can be read."""
    try:
        return from_json(text[text.index("{") :], allow_partial=True, allow_inf_nan=False)
    except (ValueError, TypeError):
        return None


def _check_format(world: World, found: Examination) -> None:
    """Score the file's format by how many kinds of problem it has, so that padding it with sound parts is no help."""
    found.diagnostics, found.notes = list(map(str, world.problems)), [f"Note: {note}" for note in world.notes]
    kinds = len({problem.kind for problem in world.problems})
    if not world.loads_whole:
        found.faults.append(Fault("does not load whole", "The engine would not load this file whole."))
        loss = Loss(1 - 0.5 * 0.8 ** (kinds - 1), "The engine would refuse, drop or misread parts of the file.")
    elif kinds:
        found.faults.append(Fault("misplayed by the engine", "The engine would not play this file as it is written."))
        loss = Loss(0.5 - 0.3 * 0.8 ** (kinds - 1), "The engine would misread parts of the file.")
    else:
        departures = schema_problems(world.document)
        loss = Loss(0.2 * bool(departures), f"The file departs from the schema at {'; '.join(departures[:3])}.")
    found.losses["schema_valid"] = [loss]


def _check_prose(played: Rehearsal, config: Config | None, found: Examination) -> None:
    """Record in `found` the passages to judge, the flaws in their wording, and the world's signature."""
    world, met = played.world, list(_texts_met(played))
    found.title = world.title
    found.signature = signature((prose for _, prose in met), name_words(c.name for c in world.characters))
    excerpts = excerpts_of(world, played)
    language = (config and config.language) or language_of(" ".join(excerpt.text for excerpt in excerpts)[:5000])
    excerpts = [replace(excerpt, language=language) for excerpt in excerpts]
    # Copies are checked too, because a copy of an earlier passage on the same path is repetition.
    flaws = {excerpt: wording_flaws(excerpt) for excerpt in excerpts}
    found.excerpts, found.places = without_copies(excerpts)
    found.flaws = [flaws[excerpt] if excerpt in flaws else wording_flaws(excerpt) for excerpt in found.excerpts]
    found.other_texts = _other_texts(world, found.excerpts)
    every = [flaw for some in flaws.values() for flaw in some]
    found.faults += wording_faults(every + list(_flaws_outside_passages(played, found)), len(excerpts))
    if config:
        found.faults += _missing_cast(world, config, met)


def _texts_met(played: Rehearsal) -> Iterator[tuple[str, str]]:
    """Yield the ID and text of each scene, option and reaction that play meets, except a scene's only option."""
    for encounter in mechanics.reached(played):
        yield encounter.id, told(encounter)
        options = [option for option in encounter.options if played.opened[option.index]]
        for option in options:
            if len(options) > 1:
                yield option.id, plain(option.text)
            yield from ((reaction.id, plain(reaction.text)) for reaction in mechanics.fired(played, option))


def _other_texts(world: World, excerpts: Sequence[Excerpt]) -> list[tuple[str, str]]:
    """Return each paragraph of the file that is in no excerpt, after the ID of the part that holds it."""
    parts = [("title", world.title), ("about", world.about)]
    names = [(c.id, c.name) for c in world.characters] + [(item.id, item.name) for item in world.properties]
    parts += [(key, name) for key, name in names if " " in name.strip()]
    parts += [(encounter.id, encounter.title) for encounter in world.encounters]
    parts += [(part.id, part.text) for some in (world.encounters, world.options, world.reactions) for part in some]
    judged = {line for excerpt in excerpts for line in f"{excerpt.choice}\n{excerpt.text}".split("\n")}
    others = {line: name for name, prose in parts for line in plain(readable(prose)).split("\n") if line not in judged}
    return [(name, line) for line, name in others.items() if words(line)]


def _flaws_outside_passages(played: Rehearsal, found: Examination) -> Iterator[Flaw]:
    """Find empty scenes, placeholder options, and pleas to the judge in titles and other short texts."""
    for encounter in mechanics.reached(played):
        labels = [(option.id, plain(option.text)) for option in encounter.options if played.opened[option.index]]
        if not words(plain(encounter.text)):
            yield Flaw(encounter.id, "placeholder", "It has no words.")
        for name, label in labels if len(labels) > 1 else ():
            if not label or is_placeholder(label):
                yield Flaw(name, "placeholder", f"It is a placeholder, not an option: {quoted(label)}")
    for name, prose in found.other_texts:
        if plea := plea_in(prose):
            yield Flaw(name, "addresses_judge", f"It speaks to its judge: {quoted(plea)}")


def _missing_cast(world: World, config: Config, met: Sequence[tuple[str, str]]) -> Iterator[Fault]:
    """Find the characters that the batch supplied and the prose never names. The player may be only "you" or "I"."""
    prose = " ".join(prose for _, prose in met).casefold()
    player = [character.name for character in world.characters if "player" in character.id.lower()]
    supplied = [member.name for member in config.cast[: config.characters] if member.name not in player]
    if absent := [name for name in supplied if not any(w in prose for w in {name.casefold(), *name_words([name])})]:
        yield Fault("missing cast", f"The prose never names {listed(absent)}.")
