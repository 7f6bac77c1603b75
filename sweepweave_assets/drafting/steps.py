"""What the model is asked at each step of a draft, and how each reply is read.

A prompt holds the premise and only the story that every player who gets this far has seen. Other branches and
unchosen options are left out: a model that has seen a choice copies it. The instruction comes last, so that the
steps of one world share a long prefix.
"""

import random
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from resources.language_model import Field, Form, Message
from resources.language_model.pattern import one_of, sequence
from sweepweave_assets.configs import Config
from sweepweave_assets.drafting import prose
from sweepweave_assets.drafting.mechanics import Leaning, Trait
from sweepweave_assets.drafting.plan import Choice, Scene, plan_scenes
from sweepweave_assets.drafting.story import Person, Premise

SYSTEM = (
    "You are a master of suspense who writes gamebooks in the second person and the present tense. "
    "Your sentences are short and concrete. You show what people do and say, and you never summarize."
)
PARTS = ("Your", "Friend's", "Rival's", "Stranger's", "Elder's")
INITIALS = "ABCDEGHIJKLMNORSTV"
COULD = "You could "
REPLY_TOKENS = 448
"""No step needs more, so a reply that runs on is stopped here."""
STORY_TOKENS = 1100
"""Room for the cast, the remembered scenes and the instruction in the longest prompt."""

_PRONOUN = one_of("he", "she", "they")
_SCENES = {
    "opening": "Write the opening scene. Start in the middle of the action, as {name} comes to you with the trouble.",
    "branch": "Write the next scene. Your decision leads you to a new place, where you meet {name} and a new danger.",
    "secret": "Write the next scene. With {name}, you find the first proof of {secret}",
    "hub": "Write a new scene, some time later and in another place, in which {turn}.",
    "climax": "Write the climax, hours later. Time has run out, and you face {name} with everything at stake.",
    "ending": "Write the ending. Show what your decision wins, what it costs, and what becomes of you and {name}.",
    "secret ending": "Write the ending, in which everything changes as you expose {secret}",
}


@dataclass(frozen=True)
class Step:
    id: str
    messages: Sequence[Message]
    form: Form


def _step(step_id: str, paragraphs: Iterable[str], fields: Iterable[Field]) -> Step:
    user = "\n\n".join(filter(None, paragraphs))
    return Step(
        step_id, [{"role": "system", "content": SYSTEM}, {"role": "user", "content": user}], Form(tuple(fields))
    )


def _either(words: Sequence[str]) -> str:
    return f"{', '.join(words[:-1])} or {words[-1]}" if len(words) > 1 else words[0]


def _joined(values: Mapping[str, str], *labels: str) -> str:
    return " ".join(values[label] for label in labels if values.get(label))


def _adjectives(axes: Iterable[str]) -> list[str]:
    return [pole.lower() for axis in axes for pole in axis.split("_")]


def _leaning(text: str, axes: Iterable[str], character: int, perceived: bool) -> Leaning | None:
    """The last adjective of an axis in the text."""
    ends = {Trait(character, axis, perceived).adjective(sign): (axis, sign) for axis in axes for sign in (1, -1)}
    for word in reversed(re.findall(r"\w+", text.lower())):
        if word in ends:
            return Leaning(Trait(character, ends[word][0], perceived), ends[word][1])
    return None


def _keeper(config: Config) -> int:
    """The secret belongs to whomever the player faces at the climax."""
    return plan_scenes(config)[-1].focus


def premise_step(config: Config, background: str) -> Step:
    initials = random.Random(config.seed).sample(INITIALS, config.characters)
    parts = PARTS[: config.characters]
    given = [f"{part} name: {m.name}, {m.description}" for part, m in zip(parts, config.cast, strict=False)]
    fields = [] if config.cast else [Field("Your job", prose.ROLE)]
    for part, initial in zip(parts[1:], initials[1:], strict=True):
        if not config.cast:
            fields += [Field(f"{part} name", prose.name(initial)), Field(f"{part} job", prose.ROLE)]
        fields += [Field(f"{part} pronoun", _PRONOUN), Field(f"{part} temper", one_of(*_adjectives(config.properties)))]
    fields += [
        Field("Disaster", prose.sentence(prose.ANYONE)),
        Field("Goal", prose.sentence("You must")),
        Field(f"{parts[_keeper(config)]} secret", prose.sentence(one_of("He", "She", "They"))),
        Field("Title", prose.TITLE),
        # The player is named last, or the name would turn the problem, and then every scene, to the third person.
        *([] if config.cast else [Field("Your name", prose.name(initials[0]))]),
        Field("Your pronoun", _PRONOUN),
    ]
    instruction = (
        f"Plan a gripping story set in {config.setting}. It is about {' and '.join(config.themes)}.\n"
        "Give each character a first name, a job in that place, a pronoun and a temper "
        f"({_either(_adjectives(config.properties))}). Then give the specific disaster that has just struck, what "
        "you must do before it is too late, a shocking secret behind it, and a short title."
    )
    return _step(
        "premise", [background and f"Background reading:\n{background}", "\n".join(given), instruction], fields
    )


def read_premise(config: Config, values: Mapping[str, str]) -> Premise:
    cast = []
    for index, part in enumerate(PARTS[: config.characters]):
        given = config.cast[index] if config.cast else None
        pronoun = re.match(r"she|he|they", values.get(f"{part} pronoun", "").lower())
        cast.append(
            Person(
                name=given.name if given else values.get(f"{part} name", ""),
                role=(given.description if given else values.get(f"{part} job", "")).rstrip("."),
                pronoun=pronoun[0] if pronoun else "they",
                temper=_leaning(values.get(f"{part} temper", ""), config.properties, index, False),
            )
        )
    keeper = _keeper(config)
    secret = f"{cast[keeper].name}'s secret: {values.get(f'{PARTS[keeper]} secret', '')}"
    return Premise(values.get("Title", ""), tuple(cast), _joined(values, "Disaster", "Goal"), secret)


class Asker:
    """The steps that follow a premise."""

    def __init__(self, config: Config, premise: Premise) -> None:
        self.config, self.premise = config, premise
        hero, *others = premise.cast
        ties = "your friend, ", "your rival, ", "", ""
        people = [f"{p.name} ({p.pronoun}) is {tie}{p.role}." for tie, p in zip(ties, others, strict=False)]
        self._brief = (
            f"Setting: {config.setting}.\nThemes: {' and '.join(config.themes)}.\n"
            f"You are {hero.role}. {' '.join(people)}\n{premise.problem}"
        )

    def _name(self, character: int) -> str:
        return self.premise.cast[character].name

    def _context(self, story: Sequence[str]) -> list[str]:
        return [self._brief, "The story so far:\n" + "\n".join(story) if story else ""]

    def condition(self, trait: Trait, sign: int) -> str:
        return f"{self._name(trait.character)} {'thinks you are' if trait.perceived else 'is'} {trait.adjective(sign)}"

    def scene(self, scene: Scene, story: Sequence[str], gate_traits: Sequence[Trait]) -> Step:
        name = self._name(scene.focus)
        task = _SCENES[scene.kind].format(name=name, secret=self.premise.secret, turn=scene.turn.format(name=name))
        if not scene.choices:
            ending = prose.paragraph(*map(prose.sentence, (prose.ELSEWHERE, name, prose.YOU)))
            fields = [Field("Ending", ending), Field("Title", prose.TITLE)]
            return _step(scene.id, [*self._context(story), f"{task} Use three short sentences."], fields)
        text = prose.paragraph(prose.sentence(prose.ELSEWHERE if scene.parent else prose.YOU), prose.sentence(name))
        fields = [Field("Scene", text), Field(f"{name} says", prose.SPEECH)]
        fields += [Field(f"{choice.stance} choice", sequence(COULD, prose.ACTION)) for choice in scene.choices]
        task += (
            f" Use two sentences, then what {name} says to force a decision, "
            f"then {len(scene.choices)} opposite actions, each under eight words."
        )
        if gate_traits:
            conditions = [self.condition(trait, sign) for trait in gate_traits for sign in (1, -1)]
            fields.append(Field("The secret choice works only if", one_of(*conditions)))
            task += f" The secret choice acts on {self.premise.secret}"
        return _step(scene.id, [*self._context(story), task], [*fields, Field("Title", prose.TITLE)])

    def read_scene(self, scene: Scene, values: Mapping[str, str]) -> tuple[str, str]:
        """The title and the text."""
        name = self._name(scene.focus)
        speech = values.get(f"{name} says")
        text = values.get("Scene") or values.get("Ending", "")
        return values.get("Title", ""), f"{text} {name} says, {speech}" if text and speech else text

    def read_action(self, choice: Choice, values: Mapping[str, str]) -> str:
        return values.get(f"{choice.stance} choice", "").removeprefix(COULD)

    def read_gate(self, values: Mapping[str, str]) -> Leaning | None:
        text = values.get("The secret choice works only if", "")
        for character in range(1, len(self.premise.cast)):
            if text.startswith((f"{self._name(character)} is ", f"{self._name(character)} thinks you are ")):
                return _leaning(text, self.config.properties, character, " thinks you are " in text)
        return None

    def reaction(self, step_id: str, scene: Scene, choice: Choice, story: Sequence[str], mood: str) -> Step:
        name, adjectives = self._name(scene.focus), _adjectives(choice.axes)
        lead = f"{name} now thinks you are" if choice.perceived else f"{name} becomes"
        task = f"Show what happens next and how {name} reacts, in two short sentences.{mood and f' {mood}.'}"
        fields = [
            Field("Result", prose.sentence(prose.YOU)),
            Field("Effect", sequence(f"{lead} more ", one_of(*adjectives))),
            Field("Impact", one_of("minor", "major")),
            # Written after the effect, the reaction shows it.
            Field("Reaction", prose.sentence(name, speech=True)),
        ]
        return _step(step_id, [*self._context(story), task], fields)

    def read_reaction(self, scene: Scene, choice: Choice, values: Mapping[str, str]) -> tuple[str, Leaning | None]:
        """The text and the change."""
        text = _joined(values, "Result", "Reaction")
        change = _leaning(values.get("Effect", ""), self.config.properties, scene.focus, choice.perceived)
        return text, change and change._replace(strong="major" in values.get("Impact", "").lower())
