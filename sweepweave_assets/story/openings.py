"""Chooses the first words that a small model is forced to write on each line of an English story.

Given a free start, a small model offers a nod and a shake of the head as options, skips the deed that was chosen, and
invents where a clue came from. Once a line has been started for it, it finishes the line soundly.
"""

import re

from sweepweave_assets.story.model import PLAYER, Option, Reaction, Story
from sweepweave_assets.story.voice import Voice

_PAST = {
    "accept": "accepted",
    "accuse": "accused",
    "destroy": "destroyed",
    "help": "helped",
    "keep": "kept",
    "promise": "promised",
    "refuse": "refused",
    "take": "took",
    "tell": "told",
}
"""The verbs that start the aims of an arc's options, each with its past tense."""
_ONLY_COMMANDS = ("open", "say")
"""These start an option, but not its reactions, in which the deed may fail."""
_HAS = {"present": "has", "past": "had"}
_MEMORIES = {"present": ("never forgets", "still remembers"), "past": ("never forgot", "always remembered")}


class Openings:
    """Gives the ways in which each kind of line of one story may start."""

    def __init__(self, story: Story, voice: Voice) -> None:
        self.story, self.voice = story, voice
        self.subject = voice.subject(story.cast[PLAYER].name)
        self.others = [character.name for character in story.cast[PLAYER + 1 :]]

    def option(self, option: Option) -> list[str]:
        """Return the verb of an option's aim as a command, or nothing if the writer may choose it."""
        verb = self._verb(option)
        return [verb.capitalize()] if verb in (*_PAST, *_ONLY_COMMANDS) else []

    def reaction(self, option: Option, reaction: Reaction) -> list[str]:
        """Return the start of a reaction: the showing of the clue, whoever else the arc has act, or the deed."""
        clue, verb = self.story.clue[:1].lower() + self.story.clue[1:], self._verb(option)
        if clue and clue in reaction.aim:
            return [f"{self._doing('take')} out {re.sub('^an? ', 'the ', clue)}."]
        actors = [name for name in self.others if reaction.aim.startswith(f"{name} ")]
        return actors[:1] or [self._doing(verb) if verb in _PAST else self.subject]

    def fact(self, option: Option) -> list[str]:
        """Return the start of the statement of an option's fact, which is in the past tense."""
        verb = self._verb(option)
        return [f"{self.subject} {'agreed to' if verb == 'do' else _PAST.get(verb, '')}".strip()]

    def variant(self, deed: str, in_ending: bool) -> list[str]:
        """Return the ways to recall a deed, each of which leaves the writer to say how someone has taken it."""
        deed, tense = re.sub(r"^You\b", "you", deed), self.voice.tense
        if in_ending:
            return [f"{name} {verb} that {deed}, and" for name in self.others for verb in _MEMORIES[tense]]
        return [f"Ever since {deed}, {name} {_HAS[tense]}" for name in self.others]

    def _verb(self, option: Option) -> str:
        """Return the first verb of what an arc asks of an option. A writer's own graph has aims in any words."""
        return "" if self.story.graph else option.aim.removeprefix("to ").partition(" ")[0]

    def _doing(self, verb: str) -> str:
        """Return the player doing something, in the story's person and tense."""
        present = verb + "s" * (self.voice.person == "third")
        return f"{self.subject} {_PAST[verb] if self.voice.tense == 'past' else present}"
