"""The two steps that plan a story: its premise, and then an outline of every scene and ending."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle

from branchwork_resources.models.language import Field, Form
from branchwork_resources.models.language.pattern import one_of, sequence
from sweepweave_assets.configs import Config, Member
from sweepweave_assets.generation.drafting import conduct, prose
from sweepweave_assets.generation.drafting.conduct import adjective
from sweepweave_assets.generation.drafting.layout import Scene, deed_axes
from sweepweave_assets.generation.drafting.step import Step, chat, instruction
from sweepweave_assets.generation.drafting.story import Character, Outline, Premise
from sweepweave_assets.generation.drafting.voice import Voice

PREMISE, OUTLINE = "premise", "outline"
LINE_TOKENS = 120
BEAT_WORDS, DEED_WORDS = 12, 4
"""The fewest. Allowed less, a small model gives a beat's label back, and "agree" and "refuse" for its deeds."""
_PARTS = ("hero", "ally", "rival", "stranger", "elder")
_INITIALS = "ABCDFGHJKLNOPRSTVW"
_PRONOUNS = {"male": "he", "female": "she", "nonbinary": "they"}


@dataclass(frozen=True)
class PremiseStep(Step):
    """`labels` has, for each character, the label of each thing that was left to the model, and `plot` the rest."""

    config: Config
    labels: Sequence[Mapping[str, str]]
    plot: Mapping[str, str]

    def read(self, reply: str) -> Premise:
        values = self.values(reply)
        cast = []
        for index, labels in enumerate(self.labels):
            given = self.config.cast[index] if self.config.cast else Member("", "")
            said = {key: values[label] for key, label in labels.items()}
            role = (given.role or given.description or said.get("role", "")).rstrip(".")
            pronoun = given.pronoun or _PRONOUNS.get(said.get("pronoun", "").lower(), "they")
            description = given.description if given.role else ""
            cast.append(
                Character(
                    given.name or prose.as_name(said["name"]),
                    role,
                    pronoun,
                    prose.as_sentence(said.get("wants", "")),
                    description,
                )
            )
        plot = {key: values[label] for key, label in self.plot.items()}
        situation = " ".join(map(prose.as_sentence, [self.config.premise or plot["trouble"], plot["goal"]])).strip()
        return Premise(prose.as_title(plot["title"]), tuple(cast), situation, prose.as_sentence(plot["truth"]))

    def rules_broken(self, reply: str) -> dict[str, bool]:
        names = [character.name.casefold() for character in self.read(reply).cast]
        unfit = len(set(names) - {"you", "i", "the", *_PARTS}) < len(names)
        return {"A character has no name of their own.": unfit and not self.config.cast}


def premise_step(config: Config, background: str) -> PremiseStep:
    voice, initials = Voice(config), random.Random(config.seed).sample(_INITIALS, config.characters)
    own, hero = bool(config.premise or config.outline), voice.hero("the hero")
    labels: list[dict[str, str]] = []
    fields: list[Field] = []
    wishes: list[Field] = []
    last: list[Field] = []
    for index, part in enumerate(_PARTS[: config.characters]):
        member = config.cast[index] if config.cast else Member("", "")
        who = member.name or f"the {part}"
        whose = f"of {who}"
        # A model left to itself gives every story the same few names. An author's premise may name its own people.
        hint = f" ({'unless given above, it ' * own}starts with {initials[index]})"
        asked = {
            "name": None if member.name else Field(f"First name {whose}{hint}", prose.NAME),
            "pronoun": None if member.pronoun else Field(f"Gender {whose}", one_of(*_PRONOUNS)),
            "role": None
            if member.role or member.description
            else Field(f"Occupation {whose}, in two or three words{voice.reminder}", prose.ROLE),
            "wants": Field(f"What {who} wants, and why{voice.reminder}", prose.note(1)) if index else None,
        }
        labels.append({key: field.label for key, field in asked.items() if field})
        for key, field in asked.items():
            # Named any sooner, the player would turn the whole plan to the third person.
            late = not index and voice.person != "third" and key != "role"
            (last if late else wishes if key == "wants" else fields).extend(filter(None, [field]))
    twist = "turning point" if own or config.genre else "hidden truth"
    plot = {
        "trouble": Field(f"What has just happened{voice.reminder}", prose.note(2)),
        "goal": Field(f"What {hero} must do, and by when{voice.reminder}", prose.note(1)),
        "truth": Field(f"The {twist}{voice.reminder}", prose.note(1)),
        "title": Field(f"Title{voice.reminder}", prose.TITLE),
    }
    if config.premise:
        del plot["trouble"]
    *situation, truth, title = plot.values()
    form = Form((*fields, *situation, *wishes, truth, title, *last), loose=True)
    task = (
        f"Plan this story{voice.in_language}. Its people belong in its place and time, and want things that clash. "
        "Be specific: name the very thing, deed or person. Answer each line with one short sentence or less."
    ) + ("" if voice.person == "third" else f" Call the hero {hero!r}.")
    paragraphs = [
        background and f"Background reading:\n{background}",
        subject(config, voice),
        instruction(config, PREMISE, task),
    ]
    named = {key: field.label for key, field in plot.items()}
    tokens = LINE_TOKENS * len(form.fields) // 2
    return PremiseStep(PREMISE, chat(config, voice, "premise", paragraphs), form, tokens, config, labels, named)


def subject(config: Config, voice: Voice) -> str:
    """What the config says of the story."""
    cast = (", ".join(filter(None, [m.name, m.pronoun, m.role, m.description])) for m in config.cast)
    lines = {
        "Genre": voice.genre,
        "Setting": config.setting,
        "Themes": " and ".join(config.themes),
        "Premise": config.premise,
        "Outline": " / ".join(config.outline),
        "Cast, the hero first": "; ".join(cast),
    }
    return "\n".join(f"{name}: {value}" for name, value in lines.items() if value)


def synopsis(config: Config, voice: Voice, premise: Premise) -> str:
    """What every later prompt begins with."""
    hero, *others = premise.cast
    # An author's own words may call the player by name, and then the model must know who that is.
    named = voice.person == "third" or hero.name in f"{config.premise} {config.outline}" or not hero.role
    who = {"first": "I am", "second": "You are", "third": "The hero is"}[voice.person]
    lines = [
        voice.genre and f"Genre: {voice.genre}.",
        config.setting and f"Setting: {config.setting}.",
        f"{who} {_described(hero)}" if named else f"{who}: {', '.join(filter(None, [hero.role, hero.description]))}.",
        *(f"{_described(other)} {other.wants}".strip() for other in others),
        premise.situation,
    ]
    return "\n".join(filter(None, lines))


def _described(character: Character) -> str:
    details = ", ".join(filter(None, [character.role, character.description.rstrip(".")]))
    return f"{character.name}: {details}. Pronoun: {character.pronoun}."


@dataclass(frozen=True)
class OutlineStep(Step):
    """`beats` and `dilemmas` have the label of each scene's line. `given` has the author's beats, which go first."""

    beats: Mapping[str, str]
    dilemmas: Mapping[str, tuple[str, ...]]
    given: Mapping[str, str]

    def read(self, reply: str) -> Outline:
        values = self.values(reply)
        beats = {scene: prose.as_sentence(values[label]) for scene, label in self.beats.items()}
        dilemmas = {scene: tuple(values[label] for label in labels) for scene, labels in self.dilemmas.items()}
        given = {scene: f"{prose.as_sentence(beat)} {beats[scene]}".strip() for scene, beat in self.given.items()}
        return Outline(beats | given, dilemmas, self.given)

    def rules_broken(self, reply: str) -> dict[str, bool]:
        outline = self.read(reply)
        beats = list(outline.beats.values())
        return {
            "Two scenes have one beat.": len(set(beats)) < len(beats),
            "A dilemma has one deed twice.": any(len(set(deeds)) == 1 for deeds in outline.dilemmas.values()),
        }


def outline_step(config: Config, premise: Premise, scenes: Sequence[Scene]) -> OutlineStep:
    voice, depth = Voice(config), scenes[-1].level
    hero, chance = voice.hero(premise.cast[0].name), random.Random(config.seed)
    trials = {axis: cycle(chance.sample(some := conduct.trials(axis), len(some))) for axis in config.properties}
    # The author's beats are spread over the levels, from the opening to the climax, so every path meets each.
    spread = {round(i * (depth - 1) / max(1, len(config.outline) - 1)): beat for i, beat in enumerate(config.outline)}
    given = {scene.id: spread[scene.level] for scene in scenes if scene.level in spread}
    beats, fields, deed = {}, [], prose.action(voice.at_least(DEED_WORDS))
    dilemmas: dict[str, tuple[str, ...]] = {}
    for scene in scenes:
        peers = [peer for peer in scenes if peer.level == scene.level]
        number = f"{scene.level + 1}{'abc'[peers.index(scene)] if scene.choices and len(peers) > 1 else ''}"
        name, pattern = premise.cast[scene.focus].name, prose.note(1)
        if scene.choices:
            trial = f"{name} {voice.towards(premise.cast[0].name, next(trials[scene.choices[0].axis]))}"
            notes = [_condition(config, scene), trial if scene.id in given else _purpose(scene, depth, trial)]
            # Left to choose, a model gives every scene to the same character, or to the player.
            pattern = sequence(name, " ", prose.note(1, voice.at_least(BEAT_WORDS)))
            beats[scene.id] = f"Scene {number} ({', '.join(filter(None, notes))})" + voice.reminder
            sides = (conduct.glossed(choice.axis, choice.sign) for choice in scene.choices[:2])
            dilemmas[scene.id] = tuple(f"{number}. {voice.deed(premise.cast[0].name, side)}" for side in sides)
        else:
            beats[scene.id] = f"Ending {peers.index(scene) + 1} ({_condition(config, scene)}){voice.reminder}"
        if scene.id in given:
            # An author's beat seldom puts the player to a choice, so the model adds a trial to it.
            fields.append(Field(f"The event of scene {number}", one_of(given[scene.id])))
        fields += [Field(beats[scene.id], pattern), *(Field(label, deed) for label in dilemmas.get(scene.id, ()))]
    task = (
        f"Outline this story{voice.in_language} in {depth} scenes. The trouble grows, and only the endings settle it. "
        "Until then nobody dies or leaves. "
        "For each scene give one sentence of under 20 words that names the very thing, and why it matters to the goal. "
        f"Then give two opposite ways in which {hero} could answer on the spot. "
        "Each ending says in a few words how the trouble is settled, and at what cost."
    )
    story = f"{synopsis(config, voice, premise)}\nIt will come out that: {premise.truth}"
    messages = chat(config, voice, "outline", [instruction(config, OUTLINE, task), story])
    tokens = LINE_TOKENS * len(fields) + sum(len(beat) for beat in given.values())
    return OutlineStep(OUTLINE, messages, Form(tuple(fields), loose=True), tokens, beats, dilemmas, given)


def _purpose(scene: Scene, depth: int, trial: str) -> str:
    """The truth comes out just before the climax."""
    if scene.kind == "middle" and scene.level == depth - 2:
        return f"the truth comes out, and {trial}"
    return f"at the last moment {trial}" if scene.kind == "climax" else trial


def nature(config: Config, sign: int) -> str:
    """One side of the world's axes, in a word or two."""
    return " and ".join(adjective(axis, sign) for axis in deed_axes(config)[:2])


def _condition(config: Config, scene: Scene) -> str:
    """What is known of everyone who gets to a scene."""
    parts = []
    if scene.side and scene.parent:
        parts.append(f"after the {adjective(scene.parent.choices[0].axis, scene.side)} choice")
    if scene.needs:
        parts.append("having found proof of the truth")
    elif scene.record:
        parts.append(f"having been {nature(config, scene.record)} all along")
    elif scene.kind == "ending":
        parts.append("having wavered, and trusted by nobody")
    return ", ".join(parts)
