"""The step that writes one whole scene, with its variants, options and reactions, or one ending.

A prompt starts with what the steps of a world share, so that it is computed once. It ends with what the scene must
tell, because a small model heeds the end of a prompt most.
"""

from collections.abc import Iterator, Sequence

from branchwork_resources.models.language.pattern import Pattern, one_of
from sweepweave_assets.story import prose
from sweepweave_assets.story.context import context, event_of
from sweepweave_assets.story.model import PLAYER, Needs, Option, Reaction, Scene, Story, Variant
from sweepweave_assets.story.openings import Openings
from sweepweave_assets.story.paths import Arrival
from sweepweave_assets.story.planning import synopsis
from sweepweave_assets.story.step import Line, Step, chat, instruction, labelled
from sweepweave_assets.story.traits import poles
from sweepweave_assets.story.voice import SCENE_WORDS, Voice

SENTENCE_WORDS = 12
LINE_TOKENS = 200
_NOTES = (
    "Start with Notes, which no player sees: list each person, thing and deed that you mean to mention and that some "
    "player who is here has never met, or has left in another state, and say how your wording will suit that player "
    "too."
)


def scene_step(story: Story, voice: Voice, scene: Scene, arrival: Arrival) -> Step:
    """Return the request that writes a scene or an ending."""
    task = _ScenePrompt(story, voice, scene)
    paragraphs = [synopsis(story, voice), task.options(), *context(story, scene, arrival), task.text()]
    messages = chat(story.config, voice, "scene" if scene.options else "ending", paragraphs)
    tokens = 4 * voice.words + LINE_TOKENS * (1 + len(scene.variants) + len(scene.reactions))
    return Step(scene.id, story, messages, list(task.lines()), tokens)


class _ScenePrompt:
    def __init__(self, story: Story, voice: Voice, scene: Scene) -> None:
        self.story, self.config, self.voice, self.scene = story, story.config, voice, scene
        self.hero, self.openings = voice.hero(story.cast[PLAYER].name), Openings(story, voice)
        self.others = [character.name for character in story.cast[1:]]
        self.length = f"{voice.words} to {round(1.4 * voice.words)} words"
        # A small model writes short scenes, and rambles if it is made to go on. A paragraph of its own does better.
        self._starts_with_place = bool(scene.options) and not story.roomy and voice.words >= SCENE_WORDS
        self._needs_notes = bool(story.graph) and scene.level > 1
        beat = f"{event_of(story, scene)} {scene.aim}".strip() or "What comes of the last choice."
        self.values = {"character": min(self.others, key=lambda n: (n not in beat, beat.find(n))), "beat": beat}

    def options(self) -> str:
        """Return the instruction for the options and reactions. An ending has none."""
        if not self.scene.options:
            return ""
        default = self._planned_options() if self.story.graph else self._open_options()
        return instruction(self.config, "reaction", default, choice="the option before it", **self.values)

    def text(self) -> str:
        """Return the instruction for the scene's own text."""
        scene = self.scene
        dilemma = ", or ".join(option.aim for option in scene.options if option.aim) or "the choice that ends the scene"
        kind, sentences = (
            ("scene", self._scene_instruction()) if scene.options else ("ending", self._ending_instruction())
        )
        notes = [_NOTES] * self._needs_notes
        default = " ".join([*sentences, *self._variants_note(), *notes, f"Tell all of this: {self.values['beat']}"])
        task = instruction(self.config, kind, default, dilemma=dilemma, **self.values)
        return f"{task}\n{self.voice.last_words}".strip()

    def _scene_instruction(self) -> Iterator[str]:
        """Yield the sentences that tell the writer how to write a scene."""
        opening, climax = self.scene is self.story.scenes[0], self.story.is_climax(self.scene)
        which = "the opening" if opening else "the last scene" if climax else "a later scene"
        yield f"Write {which} in {self.length}, with talk, in full and simple sentences."
        if opening:
            yield f"The player has just read the trouble. Introduce {' and '.join(self.others)}."
        yield f"Stop before {self.hero} can act."
        if climax and not self.story.graph:
            yield "This time, each result settles the matter."

    def _ending_instruction(self) -> Iterator[str]:
        """Yield the sentences that tell the writer how to write an ending."""
        length = f" in {self.length}" * self.story.roomy
        yield f"Write the ending{length}, in full and simple sentences, with no moral."
        yield f"Go on from that result to what becomes of {' and '.join(self.others)}, and of {self.hero}."

    def _variants_note(self) -> Iterator[str]:
        """Yield the prompt's explanation of the extra passages that only some players see, if the scene has any."""
        if self.scene.variants and self.story.graph:
            side = "before" if self.scene.options else "after"
            yield f"An Extra is a paragraph of one to three sentences that is shown {side} the main text, to only those"
            yield "players who meet its condition. Several may be shown together, in order."
        elif self.scene.variants and self.scene.options:
            yield "An Echo is one sentence that names an earlier deed, and says how someone has behaved since."
        elif self.scene.variants and not self.voice.by_example:
            yield "A Memory is one sentence that names an earlier deed, and says what it still means."

    def _open_options(self) -> str:
        """Return the instructions for options and results that the writer must invent."""
        lines = [
            "An Option is a short, exact deed, and no speech. A Result tells that deed, and how it is answered.",
            "Until the last scene, the trouble stays unsolved, and nobody dies or leaves for good.",
            *["The Place says where the scene is and who is there, before anyone speaks."] * self._starts_with_place,
            *["A Fact says in a few words what was done."] * (not self.voice.by_example),
            *["A Feeling is the Trait that best fits the other person afterwards."] * self.story.full,
        ]
        return " ".join(lines)

    def _planned_options(self) -> str:
        """Return the instructions that list each option and result as the writer's plan has it."""
        lines = ["Word each option as a short command, and tell each result in two to four sentences:"]
        for number, option in enumerate(self.scene.options, 1):
            lines.append(f"{self._option_label(number, option)}: {option.aim}")
            for reaction in option.reactions:
                made = "; ".join(self.story.facts[fact].text for fact in reaction.sets)
                then = f"{f' This makes true: {made}.' * bool(made)} Then comes {reaction.to[0]}."
                lines.append(f"  {self._result_label(number, option, reaction)}: {reaction.aim}{then}")
        if any(option.trait_reaction for option in self.scene.options):
            lines.append("Where a result depends on what the player is known to be, let someone's manner show it.")
        return "\n".join(lines)

    def _condition(self, needs: Needs) -> str:
        """Return a condition in words, by quoting its facts."""
        stated = {fact: self.story.facts[fact].text.replace('"', "") or fact for fact in needs}
        return " and ".join(stated[fact] if wanted else f"not ({stated[fact]})" for fact, wanted in needs.items())

    def _only_if(self, part: Option | Reaction) -> str:
        """Return in words the facts and the reputation that an option or a reaction depends on."""
        reputation = f"known to be {part.threshold.adjective}" if part.threshold else ""
        return " and ".join(filter(None, [self._condition(part.needs), reputation]))

    def _variant_label(self, number: int, variant: Variant) -> str:
        """Label a variant. A small model takes a line that starts with "If" for another version of the scene."""
        condition = self._condition(variant.needs) or "always"
        if self.story.graph:
            return f"Extra {number} (if {condition})"
        return f"{'Echo' if self.scene.options else 'Memory'} {number} (of this, {condition})"

    def _option_label(self, number: int, option: Option) -> str:
        """Label an option with the start of a sentence. After a bare `Option`, a small model writes a speech."""
        since = (condition := self._only_if(option)) and f"since {condition}"
        return labelled(f"Option {number}", since, "" if self.story.graph else option.aim) + (
            "" if self.story.roomy else f", {self.voice.hero_could}"
        )

    def _result_label(self, number: int, option: Option, reaction: Reaction) -> str:
        """Return the label of a reaction's line in the reply, with what it is about or when it happens."""
        aim = "" if self.story.graph else reaction.aim
        if len(option.reactions) == 1:
            return labelled(f"Result {number}", aim)
        case = "otherwise" if reaction is option.reactions[-1] else f"if {self._only_if(reaction)}"
        if option.forks and not self.story.graph:
            case += ", it works" if reaction is option.reactions[0] else ", it goes wrong"
        return labelled(f"Result {number}.{self._reactions_as_asked(option).index(reaction) + 1}", aim or case)

    def _reactions_as_asked(self, option: Option) -> list[Reaction]:
        """Return an option's reactions as they are asked for.

        An arc's outcome without the clue comes first. Once a small model has mentioned the clue, it does so again.
        """
        return option.reactions[::-1] if option.reactions[0].aim and not self.story.graph else option.reactions

    def _sentences(self, least: int, most: int, starts: Sequence[str] = ()) -> Pattern:
        """Return the pattern of a passage. Only a small writer is held to this length and these first words."""
        if self.story.roomy:
            return prose.sentences(1, 4 * least + 4)
        return self.voice.starting(starts, prose.sentences(least, most))

    def lines(self) -> Iterator[Line]:
        """Yield the lines of the reply."""
        scene, reminder = self.scene, self.voice.reminder
        if self._needs_notes:
            yield Line("Notes", prose.sentences(1, 12), scene, "notes")
        yield Line(f"Title{reminder}", prose.TITLE, scene, "title", prose.as_title)
        yield from self._scene_lines() if scene.options else self._ending_lines()
        for number, variant in enumerate(scene.variants, 1):
            starts = self.openings.variant(self._condition(variant.needs), in_ending=not scene.options)
            is_held = self.voice.holds_openings and not self.story.graph
            pattern = self.voice.starting(starts, prose.SHORT_CLAUSE) if is_held else self._sentences(1, 2)
            yield Line(self._variant_label(number, variant) + reminder, pattern, variant, tidy=prose.as_sentence)
        for number, option in enumerate(scene.options, 1):
            yield from self._option_lines(number, option)

    def _scene_lines(self) -> Iterator[Line]:
        """Yield the reply's labelled lines for the scene's own text: where it is set, if asked, and its prose."""
        scene, reminder, least = self.scene, self.voice.reminder, round(self.voice.words / SENTENCE_WORDS)
        if self._starts_with_place:
            alone = scene.aim and not self.story.is_climax(scene)
            company = f"only {self.values['character']} is with {self.hero}" if alone else ""
            yield Line(labelled("Place", company) + reminder, self._sentences(2, 3), scene, "place")
        yield Line(f"Scene{reminder}", self._sentences(least, 2 * least + 1), scene)

    def _ending_lines(self) -> Iterator[Line]:
        """Yield an ending's lines. A small writer that is left to run on soon contradicts itself, so it gets two."""
        scene, reminder, least = self.scene, self.voice.reminder, round(self.voice.words / SENTENCE_WORDS)
        if self.story.roomy:
            yield Line(f"Ending{reminder}", self._sentences(least, least), scene)
            return
        yield Line(f"Ending{reminder}", self._sentences(max(1, least - 3), least - 2 or 1), scene, "place")
        fate = self._sentences(1, 2, [self.openings.subject])
        yield Line(labelled("Afterwards", f"what becomes of {self.hero}") + reminder, fate, scene)

    def _option_lines(self, number: int, option: Option) -> Iterator[Line]:
        """Yield the labelled lines that the reply must have for an option: its words, results, facts and traits."""
        story, starting, reminder = self.story, self.voice.starting, self.voice.reminder
        deed = starting(self.openings.option(option), prose.CLAUSE)
        yield Line(self._option_label(number, option) + reminder, deed, option, tidy=prose.as_option)
        for reaction in self._reactions_as_asked(option):
            pattern = self._sentences(2, 6, self.openings.reaction(option, reaction))
            yield Line(self._result_label(number, option, reaction) + reminder, pattern, reaction)
        for name in option.reactions[0].sets if not story.graph else ():
            fact = starting(self.openings.fact(option), prose.CLAUSE if story.roomy else prose.SHORT_CLAUSE)
            yield Line(f"Fact {number}{reminder}", fact, story.facts[name], tidy=prose.as_statement)
        # Held to a list that it has not seen, a model takes any word that starts like its own. Shown the list any
        # sooner, it uses the words in its prose.
        adjectives, listed = one_of(*poles(story)), f"one of {', '.join(poles(story))}" * (number == 1)
        yield Line(labelled(f"Trait {number}", listed), adjectives, option, "shows", str.lower)
        if story.full:
            yield Line(f"Feeling {number}", adjectives, option, "stirs", str.lower)
