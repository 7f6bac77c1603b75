"""The steps that write a planned story: a scene with its options, a reaction, and an ending.

A prompt holds the plan and only the story that every player who gets this far has seen. Other branches and later beats
are left out, so that the model cannot tell them too soon. The instruction comes last, so that the steps of one
world share a long prefix.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from branchwork_resources import text as language
from branchwork_resources.models.language import Field, Form
from branchwork_resources.models.language.pattern import one_of
from sweepweave_assets.configs import Config
from sweepweave_assets.generation.drafting import conduct, prose
from sweepweave_assets.generation.drafting.conduct import adjective
from sweepweave_assets.generation.drafting.layout import Choice, Scene
from sweepweave_assets.generation.drafting.mechanics import PLAYER, Leaning, Trait
from sweepweave_assets.generation.drafting.planning import DEED_WORDS, synopsis
from sweepweave_assets.generation.drafting.step import Step, chat, instruction
from sweepweave_assets.generation.drafting.story import Character, Option, Outline, Passage, Premise
from sweepweave_assets.generation.drafting.voice import Voice
from sweepweave_assets.scoring.reader import Claim, Excerpt
from sweepweave_assets.scoring.reader.excerpt import Kind

SENTENCE_WORDS = 14
SHORTEST, LONGEST = 0.6, 2.0
"""Of the words that were asked for."""
REACTION_TOKENS = 320


@dataclass(frozen=True)
class Speaker:
    """The character whom the player faces. `tag` is what can go before their words."""

    index: int
    character: Character
    tag: str

    def named_in(self, narration: str) -> str:
        """After a label that names them, a model may begin with `She`."""
        first, _, rest = narration.partition(" ")
        return (
            f"{self.character.name} {rest}" if first.lower() == self.character.pronoun in ("he", "she") else narration
        )

    def after(self, narration: str, talk: str) -> str:
        """Only its label said whose a speech was, so it is tagged, unless the sentence before it is about them."""
        narration, name = prose.capitalised(narration), self.character.name
        if not prose.opens_with_speech(talk):
            return f"{narration} {prose.capitalised(talk)}".strip()
        who = "|".join(map(re.escape, [name, prose.capitalised(self.character.pronoun)]))
        if talk[0] == '"' and re.search(rf'(?:^|[.!?] )(?:{who})\b[^.!?"]*"[^"]*"$', narration):
            return f"{narration[:-1]} {talk[1:]}"
        about_them = re.search(rf'(?:^|[.!?] ){re.escape(name)}\b[^.!?"]*\.$', narration)
        return " ".join(filter(None, [narration, "" if about_them else self.tag, talk]))


@dataclass(frozen=True)
class SceneStep(Step):
    """`context` is the passage for the reader, less its text.

    `options` has the ID of each, and `planned` the deeds of the first two, which the outline settled.
    """

    context: Excerpt
    speaker: Speaker
    options: tuple[str, ...]
    planned: tuple[str, ...]
    words: int

    def read(self, reply: str) -> tuple[str, str, list[str]]:
        """The title, the text and the options."""
        title, *lines = self.values(reply).values()
        told = len(lines) - len(self.options) + len(self.planned)
        actions = [prose.as_sentence(action) for action in (*self.planned, *lines[told:])]
        if not self.options:
            return prose.as_title(title), prose.capitalised(lines[0]), actions
        *event, does, talk = lines[:told]
        narration = " ".join(map(prose.capitalised, [*event, self.speaker.named_in(does)]))
        return prose.as_title(title), self.speaker.after(narration.strip(), talk), actions

    def excerpts(self, reply: str) -> list[Excerpt]:
        _, text, actions = self.read(reply)
        seen = (*self.context.before, text)
        offered = list(zip(self.options, actions, strict=True))[len(self.planned) :]
        return [
            replace(self.context, text=text),
            *(replace(self.context, id=id_, kind="option", text=t, before=seen, choice="") for id_, t in offered),
        ]

    def rules_broken(self, reply: str) -> dict[str, bool]:
        _, text, actions = self.read(reply)
        length, said = len(language.words(text)), [tuple(language.words(action)) for action in actions]
        return {
            f"It has {length} words, for about {self.words}.": not SHORTEST < length / self.words < LONGEST,
            "Two options are the same.": len(set(said)) < len(said),
        }


@dataclass(frozen=True)
class ReactionStep(Step):
    """`context` has the effects that the deed has whatever the reply. `used` has the openings of earlier reactions."""

    context: Excerpt
    speaker: Speaker
    axis: str
    used: frozenset[tuple[str, ...]]

    def read(self, reply: str) -> tuple[str, Leaning | None]:
        """The text, and how it moves the focus."""
        result, mood, answer = self.values(reply).values()
        text = self.speaker.after(result, answer)
        ends = [Leaning(Trait(self.speaker.index, self.axis), sign) for sign in (-1, 1)]
        return text, next((e for e in ends if adjective(e.trait.axis, e.sign) in language.words(mood)[:1]), None)

    def excerpts(self, reply: str) -> list[Excerpt]:
        text, mood = self.read(reply)
        effects = (*([claim(mood, self.context.cast)] if mood else []), *self.context.effects)
        return [replace(self.context, text=text, effects=effects)]

    def rules_broken(self, reply: str) -> dict[str, bool]:
        return {"It opens as an earlier reaction does.": _opening(self.read(reply)[0]) in self.used}


@lru_cache(maxsize=4096)
def _opening(text: str) -> tuple[str, ...]:
    """Every reaction asks for those of all the reactions before it."""
    return tuple(language.words(text)[:2])


def claim(change: Leaning, names: Sequence[str]) -> Claim:
    trait, sign = change
    about = [names[character] for character in reversed(trait.about)]
    return Claim(names[trait.character], adjective(trait.axis, sign), adjective(trait.axis, -sign), *about)


@dataclass(frozen=True)
class Approach:
    """What is known of the way to a scene.

    `seen` holds the scenes that every arrival has seen, oldest first. `options` holds those that lead here.
    """

    seen: tuple[Passage, ...]
    options: tuple[Option, ...]
    fact: Leaning | None


class Narrator:
    """Builds the steps of one planned story."""

    def __init__(self, config: Config, premise: Premise, outline: Outline, depth: int) -> None:
        self.config, self.premise, self.outline, self.depth = config, premise, outline, depth
        self.voice = Voice(config)
        self.names = tuple(character.name for character in premise.cast)
        self.hero = self.voice.hero(self.names[PLAYER])
        self._synopsis = synopsis(config, self.voice, premise)

    def scene(self, scene: Scene, approach: Approach) -> SceneStep:
        voice, name, beat = self.voice, self.names[scene.focus], self.outline.beats.get(scene.id, "")
        planned = self.outline.dilemmas.get(scene.id, ())
        if scene.choices:
            dilemma = ", or ".join(deed.rstrip(".") for deed in planned)
            task = instruction(
                self.config, "scene", self._scene_task(scene, beat), character=name, beat=beat, dilemma=dilemma
            )
        else:
            task = instruction(self.config, "ending", self._ending_task(beat), character=name, beat=beat)
        fields = [Field(f"Title{voice.reminder}", prose.TITLE), *self._prose_fields(scene), *self._option_fields(scene)]
        story = [self._synopsis]
        if approach.seen:
            *earlier, last = approach.seen
            # An author's next beat is a leap, which a model that has just read the last scene does not take.
            leaps = scene.id in self.outline.events
            story = self._story(last.scene, approach.seen if leaps else earlier, "" if leaps else last.text)
        way = approach.options[0] if len(approach.options) == 1 else None
        result = way.reactions[0].text if way and len(way.reactions) == 1 else ""
        paragraphs = [
            *story,
            self._way_in(approach.options, result),
            self._memory(approach.fact),
            task,
        ]
        before = [*(passage.text for passage in approach.seen), *filter(None, [result])]
        return SceneStep(
            scene.id,
            chat(self.config, voice, "passage", paragraphs),
            Form(tuple(fields), loose=True),
            REACTION_TOKENS + 5 * voice.words,
            self._context(scene.id, "scene" if scene.choices else "ending", before, way.text if way else ""),
            self._speaker(scene),
            tuple(choice.id for choice in scene.choices),
            planned,
            voice.words,
        )

    def _speaker(self, scene: Scene) -> Speaker:
        return Speaker(scene.focus, self.premise.cast[scene.focus], self.voice.says(self.names[scene.focus]))

    def _prose_fields(self, scene: Scene) -> list[Field]:
        """A scene is what happens and then talk. Asked for as one, or for narration, a model only describes."""
        reminder, half = self.voice.reminder, max(1, round(self.voice.words / SENTENCE_WORDS / 2))
        if not scene.choices:
            return [Field(f"How it ends{reminder}", prose.narration(half + 1, 2 * half + 1))]
        name = self.names[scene.focus]
        # Unless it is named, a model goes on with the character of the scene before. But only in English can the
        # pronoun that this label draws be put right.
        shown = f"What {name} does" if self.voice.language == "en" else "What happens"
        # An author's beat has a line of its own, or the trial crowds it out.
        event = self.outline.events.get(scene.id, "").replace(":", ",")
        told = self.voice.towards(self.names[PLAYER], f"What {name} says to the hero{reminder}")
        return [
            *([Field(f"First, tell this ({event}){reminder}", prose.narration(1, half))] if event else []),
            Field(shown + reminder, prose.narration(*((1, half) if event else (half, half + half // 2)))),
            Field(told, prose.speech(half, half + half // 2 + 1, self.voice.language)),
        ]

    def _option_fields(self, scene: Scene) -> Iterator[Field]:
        """The first two are the outline's dilemma. Asked for them again after the talk, a model writes worse ones."""
        used = {conduct.glossed(choice.axis, choice.sign) for choice in scene.choices[:2]}
        for choice in scene.choices[2:]:
            how = conduct.glossed(choice.axis, choice.sign)
            verb = "will look for proof and" if choice.lock == "hidden" else "may also" if how in used else "will"
            used.add(how)
            yield Field(self.voice.deed(self.names[PLAYER], how, verb), prose.action(self.voice.at_least(DEED_WORDS)))

    def _scene_task(self, scene: Scene, beat: str) -> str:
        which = {"opening": "the opening scene", "climax": "the climax"}.get(scene.kind, "the next scene")
        watching = "" if scene.witness is None else f" {self.names[scene.witness]} is there too."
        tells = scene.kind == "middle" and scene.level == self.depth - 2 and not self.config.outline
        what = f"It comes out that: {self.premise.truth} {beat}" if tells else beat
        return f"Write {which} in {self.voice.words} plain words. In it: {what}{watching}{self.voice.manner}"

    def _ending_task(self, beat: str) -> str:
        return f"Write the ending in {self.voice.words} plain words. In it: {beat}{self.voice.manner}"

    def reaction(
        self,
        step_id: str,
        passage: Passage,
        choice: Choice,
        action: str,
        approach: Approach,
        certain: Sequence[Leaning],
    ) -> ReactionStep:
        scene, voice = passage.scene, self.voice
        name, how = self.names[scene.focus], adjective(choice.axis, choice.sign)
        watching = "" if scene.witness is None else f" {self.names[scene.witness]} is watching."
        found = f" It turns up proof of this: {self.premise.truth}" if choice.lock == "hidden" else ""
        chose = f"{prose.capitalised(self.hero)} chose the {how} deed: {action}{found}{watching}"
        task = (
            f"{self._memory(approach.fact)}\n{chose}\nTell the deed and its result in 25 words.{voice.manner}".strip()
        )
        task = instruction(self.config, "reaction", task, character=name, choice=action)
        # In doubt a model takes the first, so that is the one which answers like with like.
        poles = [(choice.mood, sign) for sign in (choice.sign, -choice.sign)]
        # Written after the change, the answer can show it. Asked afterwards what an answer showed, a model guesses.
        fields = (
            Field(f"Result{voice.reminder}", prose.narration(1, 2)),
            Field(
                f"This makes {name} {' or '.join(adjective(*pole) for pole in poles)}",
                one_of(*(conduct.glossed(*pole) for pole in poles)),
            ),
            Field(f"{name} shows it by saying{voice.reminder}", prose.speech(1, 3, voice.language)),
        )
        before = [*(earlier.text for earlier in approach.seen), passage.text]
        context = self._context(step_id, "reaction", before, action)
        return ReactionStep(
            step_id,
            chat(self.config, voice, "passage", [*self._story(scene, approach.seen, passage.text), task]),
            Form(fields, loose=True),
            REACTION_TOKENS,
            replace(context, effects=tuple(claim(change, self.names) for change in certain)),
            self._speaker(scene),
            choice.mood,
            frozenset(_opening(r.text) for seen in approach.seen for o in seen.options for r in o.reactions),
        )

    def _story(self, scene: Scene, earlier: Sequence[Passage], text: str) -> list[str]:
        """The synopsis, the beats of earlier scenes and the text of the latest."""
        beats = [self.outline.beats.get(passage.scene.id, "") for passage in earlier]
        known = [self.premise.truth] if scene.level >= self.depth - 2 else []
        past = " ".join([*beats, *known])
        return [self._synopsis, past and f"Earlier: {past}", text and f"The latest scene:\n{text}"]

    def _way_in(self, options: Sequence[Option], result: str) -> str:
        if len(options) > 1:
            # Shown them, a model picks one and tells of it.
            return "Time passes. Do not say what was chosen there."
        return f"Then {self.hero} chose: {options[0].text}\n{result}".strip() if options else ""

    def _memory(self, fact: Leaning | None) -> str:
        if not fact:
            return ""
        who = self.names[fact.trait.character] if fact.trait.about else "Everyone"
        was = "were" if self.hero == "you" else "was"
        return f"{who} remembers how {adjective(fact.trait.axis, fact.sign)} {self.hero} {was} before."

    def _context(self, passage_id: str, kind: Kind, before: Sequence[str], choice: str) -> Excerpt:
        voice = self.voice
        return Excerpt(
            passage_id, kind, "", self.premise.situation, tuple(before), choice, self.names,
            person=voice.person, tense=voice.tense, language=voice.language,
        )  # fmt: skip
