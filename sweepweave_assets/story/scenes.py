"""The step that writes one whole scene, with its variants, options and reactions, or one ending.

A prompt holds the plan and the passages that every player who gets this far has read, in order. A passage that only
some have read is left out, so the writer cannot rely on it. The instruction comes last, which gives the steps of a
world a long common prefix.
"""

from collections.abc import Iterator, Sequence

from branchwork_resources.models.language.pattern import Pattern, one_of, sequence
from sweepweave_assets.story import prose
from sweepweave_assets.story.model import PLAYER, Needs, Option, Reaction, Scene, Story, Variant
from sweepweave_assets.story.paths import Arrival
from sweepweave_assets.story.planning import synopsis
from sweepweave_assets.story.step import Line, Step, chat, instruction
from sweepweave_assets.story.traits import poles
from sweepweave_assets.story.voice import Voice

SENTENCE_WORDS = 13
LINE_TOKENS = 200
RECENT_SCENES = 6
"""Older scenes are given by their line of the plot, so that a long story's prompts stay short."""


def read_so_far(story: Story, arrival: Arrival) -> Iterator[tuple[Scene, Option | None, Reaction | None]]:
    """Yield each scene that every arrival has seen, with its option and its reaction if those are always the same."""
    for scene in (scene for scene in story.scenes if scene.id in arrival.always):
        option = next((option for option in scene.options if option.id in arrival.always), None)
        yield scene, option, next((reaction for reaction in scene.reactions if reaction.id in arrival.always), None)


def scene_step(story: Story, voice: Voice, scene: Scene, arrival: Arrival) -> Step:
    return _ScenePrompt(story, voice, scene, arrival).step()


class _ScenePrompt:
    def __init__(self, story: Story, voice: Voice, scene: Scene, arrival: Arrival) -> None:
        self.story, self.config, self.voice, self.scene, self.arrival = story, story.config, voice, scene, arrival
        self.hero = voice.hero(story.cast[PLAYER].name)
        self.others = [character.name for character in story.cast[1:]]
        self.is_climax = not any(story.scene(name).options for name in scene.successors)

    def step(self) -> Step:
        lines = list(self._lines())
        paragraphs = [
            synopsis(self.story, self.voice) + (self.story.stakes and f"\nAt stake: {self.story.stakes}"),
            self._whole_plan(),
            *self._history(),
            self._facts(),
            "\n".join(filter(None, [*self._instructions(), self.voice.last_words])),
        ]
        messages = chat(self.config, self.voice, "scene" if self.scene.options else "ending", paragraphs)
        prose_lines = 1 + len(self.scene.variants) + len(self.scene.reactions)
        return Step(self.scene.id, self.story, messages, lines, 4 * self.voice.words + LINE_TOKENS * prose_lines)

    def _event(self, scene: Scene) -> str:
        event = None if scene.event is None else self.story.events[scene.event]
        return f"{prose.as_sentence(event.beat)} {event.text}".strip() if event else ""

    def _whole_plan(self) -> str:
        """A small model that is shown a later event tells it at once, even if forbidden to, so it is shown none."""
        if self.story.graph:
            return "The plan:\n" + "\n".join(f"{scene.id}: {self._event(scene)}" for scene in self.story.scenes)
        events = (f"{number}. {event.beat} {event.text}" for number, event in enumerate(self.story.events, 1))
        return "The plot:\n" + "\n".join(events) if self.story.roomy else ""

    def _history(self) -> Iterator[str]:
        seen = list(read_so_far(self.story, self.arrival))
        for place, (scene, option, reaction) in enumerate(seen):
            old = place < len(seen) - RECENT_SCENES and scene.event is not None
            lines = [f"Earlier: {self._event(scene) if old else scene.text}"]
            lines += [f"Chosen: {option.text}"] if option else []
            yield "\n".join(lines + ([f"Result: {reaction.text}"] if reaction else []))
        ways = [way for way in self.story.ways_into(self.scene) if way[2].id not in self.arrival.always]
        # Elsewhere a small model would pick one of the ways and tell only of that.
        if ways and (self.story.roomy or not self.scene.options):
            results = "\n".join(f"- {option.text} {reaction.text}" for _, option, reaction in ways)
            yield f"The player has just read one of these, and what you write must follow from each:\n{results}"

    def _facts(self) -> str:
        def stated(title: str, chosen: list[str]) -> str:
            return f"{title}: {'; '.join(chosen)}." if chosen else ""

        facts, known = self.story.facts.values(), self.arrival.always | self.arrival.sometimes
        # The facts of the compiler's wiring are only named by the scenes that set them.
        unset = [fact.text for fact in facts if fact.id not in known and self.story.graph]
        # A small model takes any fact that it is shown as true. It meets these only in the labels that depend on them.
        uncertain = [fact.text for fact in facts if fact.id in self.arrival.sometimes and self.story.roomy]
        lines = [
            stated("True now", [fact.text for fact in facts if fact.id in self.arrival.always]),
            stated("Not true", unset),
            stated("True for only some players, so mention one only in a line whose label names it", uncertain),
        ]
        if uncertain:
            lines.append(
                "Check each line against a player for whom each of those is true, and one for whom it is false. "
                "Introduce afresh any thing that is not in a passage marked Earlier or in this scene's main text."
            )
        return "\n".join(filter(None, lines))

    def _instructions(self) -> list[str]:
        """What the scene must tell comes last, since a small model heeds that most."""
        scene, beat = self.scene, self._beat()
        values = {"character": min(self.others, key=lambda name: (name not in beat, beat.find(name))), "beat": beat}
        if not scene.options:
            return [instruction(self.config, "ending", self._ending_task(), **values)]
        dilemma = ", or ".join(option.aim for option in scene.options if option.aim) or "the choice that ends the scene"
        options = self._planned_options() if self.story.graph else self._open_options()
        return [
            instruction(self.config, "reaction", options, choice="the option before it", **values),
            instruction(self.config, "scene", self._scene_task(beat), dilemma=dilemma, **values),
        ]

    def _beat(self) -> str:
        """Return what happens in the scene. If it tells no event, someone learns of a deed and acts on it."""
        if self.scene.event is not None:
            return self._event(self.scene)
        if not self.scene.options:
            return "What comes of the last choice."
        source, option, _ = next(self.story.ways_into(self.scene))
        name = min(self.others, key=source.text.count)
        deed = self._condition(self.scene.needs) or option.text.rstrip(".")
        return f"An hour later {name} finds {self.hero} alone, knows of this deed ({deed}), and asks for something."

    def _scene_task(self, beat: str) -> str:
        scene, story = self.scene, self.story
        which = "opening" if scene is story.scenes[0] else "last scene" if self.is_climax else "next scene"
        lines = [
            f"Write the {which} in {self._length}, with talk, in full and simple sentences that anyone can follow."
        ]
        lines += ["Say who each person is, and what is at stake."] * (scene is story.scenes[0])
        lines.append(f"Stop before {self.hero} can act, at a clear question or demand.")
        revealing, told = len(story.events) - 2, [seen.event for seen, *_ in read_so_far(story, self.arrival)]
        if not (story.graph or self.config.outline or revealing in told):
            tell = "Someone must say the whole secret aloud." if scene.event == revealing else "Keep the secret hidden."
            lines.append(tell)
        return " ".join([*lines, f"Tell all of this: {beat}"])

    @property
    def _length(self) -> str:
        return f"{self.voice.words} to {round(1.4 * self.voice.words)} words"

    def _open_options(self) -> str:
        lines = ["Options are short, clearly different deeds."]
        if self.is_climax:
            lines += [f"Option {number} is: {deed.text}" for number, deed in enumerate(self.story.last_choice, 1)]
            lines.append("Each settles the trouble for good. A result tells the deed and its outcome.")
        else:
            lines.append("A result tells the deed and how it is answered, on the spot. It is only a small step:")
            lines.append("the trouble stays unsolved, nothing new is found out, and nobody dies or leaves for good.")
        if self.scene.variants:
            lines.append("A Remark is one more thing that a person in the scene says, which names that earlier deed.")
        if not self.voice.by_example:
            lines.append("A Fact says in a few words what was done.")
        lines.append(self._trait_note())
        if self.story.full:
            lines.append("A Feeling is the one that best fits the other person afterwards.")
        return " ".join(lines)

    def _planned_options(self) -> str:
        lines = ["Word each option as a short command, and tell each result in two to four sentences:"]
        for number, option in enumerate(self.scene.options, 1):
            lines.append(f"{self._option_label(number, option)}: {option.aim}")
            for reaction in option.reactions:
                made = "; ".join(self.story.facts[fact].text for fact in reaction.sets)
                then = f"{f' This makes true: {made}.' * bool(made)} Then comes {reaction.to[0]}."
                lines.append(f"  {self._result_label(number, option, reaction)}: {reaction.aim}{then}")
        return "\n".join([*lines, self._trait_note(), *self._extras_note()])

    def _trait_note(self) -> str:
        """Held to a menu that it has not been shown, a model takes whichever word starts like the one it wanted."""
        return f"A Trait is the word that best fits the deed, out of: {', '.join(poles(self.story))}."

    def _extras_note(self) -> list[str]:
        note = (
            "An Extra is a paragraph of one to three sentences that follows the main text, for only those players who "
            "meet its condition. Several may be shown together, so each must fit after the others."
        )
        return [note] * bool(self.scene.variants)

    def _ending_task(self) -> str:
        lines = [
            f"Write the ending in {self._length}, in full and simple sentences, with no moral. It begins the next day.",
            f"Tell how the trouble is settled, and what becomes of {' and '.join(self.others)}, and of {self.hero}.",
        ]
        if self.story.graph:
            return " ".join([*lines, f"Tell all of this: {self._event(self.scene)}", *self._extras_note()])
        memory = "A Memory is one full sentence, set years later, which names that deed and what it still means."
        return " ".join([*lines, *[memory] * bool(self.scene.variants)])

    def _condition(self, needs: Needs) -> str:
        stated = {fact: self.story.facts[fact].text.replace('"', "") or fact for fact in needs}
        return " and ".join(stated[fact] if wanted else f"not ({stated[fact]})" for fact, wanted in needs.items())

    def _only_if(self, part: Option | Reaction) -> str:
        reputation = f"known to be {part.threshold.adjective}" if part.threshold else ""
        return " and ".join(filter(None, [self._condition(part.needs), reputation]))

    def _variant_label(self, number: int, variant: Variant) -> str:
        """A small model takes a line that starts with "If" for another version of the scene, and contradicts it."""
        condition = self._condition(variant.needs) or "always"
        if self.story.graph:
            return f"Extra {number} (if {condition})"
        return (
            f"Remark {number} (about this, {condition})"
            if self.scene.options
            else f"Memory {number} (of this, {condition})"
        )

    def _option_label(self, number: int, option: Option) -> str:
        """The label begins a sentence that a deed completes. After a bare `Option`, a small model writes a speech."""
        since = f" (since {condition})" if (condition := self._only_if(option)) else ""
        return f"Option {number}{since}" + ("" if self.story.roomy else f", {self.voice.hero_could}")

    def _result_label(self, number: int, option: Option, reaction: Reaction) -> str:
        if len(option.reactions) == 1:
            return f"Result {number}"
        place = option.reactions.index(reaction)
        case = "otherwise" if reaction is option.reactions[-1] else f"if {self._only_if(reaction)}"
        if not self.story.graph and option.reactions[0].to != option.reactions[-1].to:
            case += ", it goes wrong" if place else ", it works"
        return f"Result {number}.{place + 1} ({case})"

    def _sentences(self, usual: int, starts: Sequence[str] = ()) -> Pattern:
        """Only a small model needs holding to a length, or to its first word. Talk counts as several sentences."""
        if self.story.roomy:
            return prose.sentences(1, 4 * usual + 4)
        return self._starting(starts, prose.sentences(usual, 2 * usual + 1))

    def _starting(self, starts: Sequence[str], rest: Pattern) -> Pattern:
        held = starts and self.voice.language == "en" and not self.story.roomy
        return sequence(one_of(*starts), " ", rest) if held else rest

    def _recalling(self) -> list[str]:
        """Return the ways to start a variant. Given a free start, a small model adds events that undo the scene."""
        if not self.scene.options:
            subject = self.voice.subject(self.story.cast[PLAYER].name)
            return [f"{subject} {word}" for word in ("still", "never", "often")]
        beat, says = self._beat(), "says" if self.voice.tense == "present" else "said"
        speakers = [name for name in self.others if name in beat] or self.others
        return [f'{name} {says}, "{start}' for name in speakers for start in ("You", "I know you", "I remember you")]

    def _lines(self) -> Iterator[Line]:
        scene, story, reminder = self.scene, self.story, self.voice.reminder
        yield Line(f"Title{reminder}", prose.TITLE, scene, "title", prose.as_title)
        label = "Scene" if scene.options else "Ending"
        yield Line(label + reminder, self._sentences(round(self.voice.words / SENTENCE_WORDS)), scene)
        for number, variant in enumerate(scene.variants, 1):
            yield Line(self._variant_label(number, variant) + reminder, self._sentences(1, self._recalling()), variant)
        # Unless a reaction or a fact starts with the player, a small model skips the deed.
        subject = self.voice.subject(story.cast[PLAYER].name)
        adjectives = one_of(*poles(story))
        for number, option in enumerate(scene.options, 1):
            yield Line(self._option_label(number, option) + reminder, prose.CLAUSE, option, tidy=prose.as_option)
            for reaction in option.reactions:
                yield Line(
                    self._result_label(number, option, reaction) + reminder, self._sentences(2, [subject]), reaction
                )
            for fact in option.reactions[0].sets if not story.graph else ():
                yield Line(
                    f"Fact {number}{reminder}",
                    self._starting([subject], prose.CLAUSE),
                    story.facts[fact],
                    tidy=prose.as_statement,
                )
            yield Line(f"Trait {number}", adjectives, option, "shows", str.lower)
            if story.full:
                yield Line(f"Feeling {number}", adjectives, option, "stirs", str.lower)
