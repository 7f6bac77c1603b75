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
from sweepweave_assets.drafting.plan import Choice, Scene
from sweepweave_assets.drafting.story import Person, Premise

SYSTEM = (
    "You are a master of suspense who writes gamebooks in the second person and the present tense. "
    "Your sentences are short and concrete. You show what people do and say, and you never summarize."
)
PARTS = ("Hero", "Friend", "Rival", "Outsider", "Elder")
INITIALS = "ABCDEGHIJKLMNORSTV"
COULD = "You could "
REPLY_TOKENS = 448
"""No step needs more, so a reply that runs on is stopped here."""
STORY_TOKENS = 1100
"""Room for the cast, the remembered scenes and the instruction in the longest prompt."""

_SCENES = {
    "opening": "Write the opening scene. Start in the middle of the action, as {name} comes to you with the trouble.",
    "branch": "Write the next scene. Your decision leads you to a new place, where you meet {name} and a new danger.",
    "secret": "Write the next scene. With {name}, you find the first proof of this secret: {secret}",
    "hub": "Write a new scene, some time later and in another place, in which {turn}.",
    "climax": "Write the climax, hours later. Time has run out, and you face {name} with everything at stake.",
    "ending": "Write the ending. Show what your decision wins, what it costs, and what becomes of you and {name}.",
    "secret ending": "Write the ending, in which this secret comes out and changes everything: {secret}",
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


def _adjectives(axes: Iterable[str]) -> list[str]:
    return [pole.lower() for axis in axes for pole in axis.split("_")]


def _leaning(text: str, axes: Iterable[str], character: int, perceived: bool) -> Leaning | None:
    """The last adjective of an axis in the text."""
    ends = {Trait(character, axis, perceived).adjective(sign): (axis, sign) for axis in axes for sign in (1, -1)}
    for word in reversed(re.findall(r"\w+", text.lower())):
        if word in ends:
            return Leaning(Trait(character, ends[word][0], perceived), ends[word][1], " much " in text)
    return None


def premise_step(config: Config, background: str) -> Step:
    initials = random.Random(config.seed).sample(INITIALS, config.characters)
    parts = PARTS[: config.characters]
    given = [f"{part}: {member.name}, {member.description}" for part, member in zip(parts, config.cast, strict=False)]
    fields = []
    for part, initial in zip(parts, initials, strict=True):
        if not config.cast:
            fields += [Field(f"{part}'s first name", prose.name(initial)), Field(f"{part}'s job", prose.ROLE)]
        fields.append(Field(f"{part}'s pronoun", one_of("he", "she", "they")))
        if part != "Hero":
            fields.append(Field(f"{part}'s temper", one_of(*_adjectives(config.properties))))
    fields += [
        Field("Problem", prose.sentences(1, 2)),
        Field("Hidden secret", prose.sentences(1, 1)),
        Field("Title", prose.TITLE),
    ]
    instruction = (
        f"Plan a gripping story set in {config.setting}. It is about {' and '.join(config.themes)}.\n"
        "Give each character a first name, a job in that place in two or three words, a pronoun and a temper "
        f"({_either(_adjectives(config.properties))}). Then state the urgent, specific problem that the hero must "
        "solve tonight, the shocking secret that one of the others hides, and a short title."
    )
    return _step(
        "premise", [background and f"Background reading:\n{background}", "\n".join(given), instruction], fields
    )


def read_premise(config: Config, values: Mapping[str, str]) -> Premise:
    cast = []
    for index, part in enumerate(PARTS[: config.characters]):
        given = config.cast[index] if config.cast else None
        pronoun = re.match(r"she|he|they", values.get(f"{part}'s pronoun", "").lower())
        cast.append(
            Person(
                name=given.name if given else values.get(f"{part}'s first name", ""),
                role=(given.description if given else values.get(f"{part}'s job", "")).rstrip("."),
                pronoun=pronoun[0] if pronoun else "they",
                temper=_leaning(values.get(f"{part}'s temper", ""), config.properties, index, False),
            )
        )
    return Premise(values.get("Title", ""), tuple(cast), values.get("Problem", ""), values.get("Hidden secret", ""))


class Asker:
    """The steps that follow a premise."""

    def __init__(self, config: Config, premise: Premise) -> None:
        self.config, self.premise = config, premise
        hero, *others = premise.cast
        people = [f"{p.name}, {p.role}, is your {part.lower()}." for part, p in zip(PARTS[1:3], others, strict=False)]
        people += [f"{person.name} is {person.role}." for person in others[2:]]
        self._brief = (
            f"Setting: {config.setting}.\nThemes: {' and '.join(config.themes)}.\n"
            f"You are {hero.name}, {hero.role}. {' '.join(people)}\nThe problem: {premise.problem}"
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
            fields = [Field("Ending", prose.sentences(3, 4, "You")), Field("Chapter title", prose.TITLE)]
            return _step(scene.id, [*self._context(story), f"{task} Use four short sentences."], fields)
        fields = [Field("Scene", prose.sentences(2, 3, "You")), Field(f"{name} says", prose.SPEECH)]
        fields += [Field(f"{choice.stance} choice", sequence(COULD, prose.ACTION)) for choice in scene.choices]
        task += (
            f" Use three short sentences, then what {name} says to force a decision, "
            f"then {len(scene.choices)} opposite things you could do, in a few words each."
        )
        if gate_traits:
            conditions = [self.condition(trait, sign) for trait in gate_traits for sign in (1, -1)]
            fields.append(Field("The secret choice works only if", one_of(*conditions)))
            task += f" The secret choice acts on this: {self.premise.secret}"
        return _step(scene.id, [*self._context(story), task], [*fields, Field("Chapter title", prose.TITLE)])

    def read_scene(self, scene: Scene, values: Mapping[str, str]) -> tuple[str, str]:
        """The title and the text."""
        name = self._name(scene.focus)
        speech = values.get(f"{name} says")
        text = values.get("Scene") or values.get("Ending", "")
        return values.get("Chapter title", ""), f"{text} {name}: {speech}" if text and speech else text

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
        task = (
            f"In two short sentences, show what you do and how {name} reacts. {mood and f'Remember that {mood}. '}"
            f"Then say whether {lead} more {_either(adjectives)}."
        )
        fields = [
            Field("What you do", prose.sentences(1, 1, "You")),
            Field("Reaction", prose.sentences(1, 2, name)),
            Field(
                "Effect", one_of(*(f"{lead} {how} more {word}" for word in adjectives for how in ("a little", "much")))
            ),
        ]
        return _step(step_id, [*self._context(story), task], fields)

    def read_reaction(self, scene: Scene, choice: Choice, values: Mapping[str, str]) -> tuple[str, Leaning | None]:
        """The text and the change."""
        text = " ".join(filter(None, (values.get("What you do"), values.get("Reaction"))))
        return text, _leaning(values.get("Effect", ""), self.config.properties, scene.focus, choice.perceived)
