"""Ready-made plots (arcs) that say what each scene, option and reaction of the compiler's layout must be about.

Told only that an outcome depends on some earlier deed, a small model writes outcomes that do not follow from it. An arc
gives the turning points a meaning. The person who has the secret, its keeper, asks a favour. The player finds a clue,
and keeps or destroys it. The keeper confesses. At the deadline, opposing the keeper works only for a player who kept
the clue, and protecting the keeper is repaid only if the favour was done. The writer invents everything else.
"""

import random
from pathlib import Path
from typing import NamedTuple

import yaml

from sweepweave_assets.configs import Config
from sweepweave_assets.story.model import PLAYER, Event, Option, Scene, Story


class Outcome(NamedTuple):
    """One way for the last choice to turn out: what its reaction must tell, and what the ending must tell."""

    result: str
    fate: str


class Arc(NamedTuple):
    """A kind of secret, with the two sides of its last choice and their four outcomes. `arcs.yaml` has the words."""

    name: str
    secret: str
    clue: str
    deadline: str
    oppose: str
    protect: str
    won: Outcome
    without_clue: str
    lost: Outcome
    repaid: Outcome
    alone: Outcome


ARCS = [
    Arc(**arc | {key: Outcome(**arc[key]) for key in ("won", "lost", "repaid", "alone")})
    for arc in yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text("utf-8"))
]


def arc_of(config: Config) -> Arc | None:
    """Return the arc that a world's seed picks, or None if its author has given an outline."""
    return None if config.outline else random.Random(f"arc {config.seed}").choice(ARCS)


class TurningPoints(NamedTuple):
    """Places in a plot's list of events. Each is None where the plot has no such event."""

    favour: int | None = None
    clue: int | None = None
    confession: int | None = None


def turning_points(config: Config, events: int) -> TurningPoints:
    """Return where an arc's events fall in a plot of this length. The shortest plot has no room for a clue."""
    return TurningPoints(0, (events - 2) // 2 or None, events - 2) if arc_of(config) else TurningPoints()


def direct(story: Story, hero: str) -> None:
    """Fill in what the writer must tell in each event, scene, option and reaction of a story that is laid out."""
    _Director(story, hero).direct()


class _Director:
    def __init__(self, story: Story, hero: str) -> None:
        self.story, self.hero, self.arc = story, hero, arc_of(story.config)
        self.points = turning_points(story.config, len(story.events))
        others = [character.name for character in story.cast[PLAYER + 1 :]]
        place = {name: story.secret.find(name.partition(" ")[0]) for name in others}
        self.keeper = min(reversed(others), key=lambda name: (place[name] < 0, place[name]))
        others.remove(self.keeper)
        self.turns = [*others, self.keeper]
        self.clue = story.clue[:1].lower() + story.clue[1:]

    def direct(self) -> None:
        """Set what each event, scene and option of the story must be about."""
        for place, event in enumerate(self.story.events) if self.arc else ():
            self._direct_event(place, event)
        for scene in (scene for scene in self.story.scenes if scene.options):
            if self.story.is_climax(scene):
                self._direct_climax(scene)
            elif scene.event is None:
                self._direct_side_scene(scene)
            elif self.arc:
                self._direct_plot_scene(scene, self.story.events[scene.event].lead)

    def _direct_event(self, place: int, event: Event) -> None:
        """Choose who starts an event of the plot, and what the writer is asked to say about it."""
        if place == len(self.story.events) - 1:
            event.cue = "the deadline comes, where, and who is waiting for an answer"
            return
        keeper_leads = place in (self.points.favour, self.points.confession)
        turn = 0 if place == self.points.clue else place % len(self.turns)
        event.lead = self.keeper if keeper_leads else self.turns[turn]
        cues = {
            self.points.favour: f"what exact favour {event.lead} asks, and where",
            self.points.clue: f"where {event.lead} takes {self.hero} to look for answers",
            self.points.confession: f"why and where {event.lead} confesses the secret",
        }
        event.cue = cues.get(place, f"what {event.lead} does next, and what exact thing {event.lead} asks")

    def _direct_plot_scene(self, scene: Scene, lead: str) -> None:
        """Set what a main scene and its options are about: the clue, the confession, or a request from `lead`."""
        hero = self.hero
        if scene.event == self.points.clue:
            scene.aim = f"There they come upon {self.clue}. {lead} fears it, and asks {hero} to destroy it."
            _set_option_aims(scene, "to keep what was found", *["to destroy what was found"] * len(scene.options))
        elif scene.event == self.points.confession:
            scene.secret_is_out = True
            scene.aim = (
                f"{lead} is alone with {hero} and confesses all of this aloud, in the first person: "
                f"{self.story.secret} Then {lead} begs {hero} to tell nobody."
            )
            _set_option_aims(scene, "to promise silence", "to refuse to keep silent")
            if not self.story.full and self._depends_on(refusal := scene.options[1], self.points.clue):
                refusal.reactions[0].aim = f"{self.clue} is shown as proof, and {lead} is frightened"
                refusal.reactions[-1].aim = f"{lead} answers that it is only words, and that nobody will believe it"
        else:
            _set_option_aims(scene, f"to do as {lead} asks", "to refuse")

    def _direct_side_scene(self, scene: Scene) -> None:
        """Set what a scene outside the main plot and its options are about, as the sequel to an earlier choice."""
        hero, keeper = self.hero, self.keeper
        source, option, _ = next(self.story.ways_into(scene))
        if self.arc and source.event == self.points.confession and not scene.needs:
            scene.secret_is_out = True
            if option is source.options[0]:
                scene.aim = f"Later {keeper} comes to thank {hero}, and offers a keepsake that has a history."
                _set_option_aims(scene, "to accept it", "to give it back")
            else:
                scene.aim = f"Later {keeper}, who expects the worst, asks {hero} to look after something dear."
                _set_option_aims(scene, "to take it", "to refuse")
        else:
            lead = self.turns[0 if scene.needs else scene.level % len(self.turns)]
            scene.aim = (
                f"Later and in another place, {lead} tells {hero} what has come of that deed, and asks for one "
                "small, exact thing."
            )
            _set_option_aims(scene, f"to do as {lead} asks", "to refuse")

    def _direct_climax(self, scene: Scene) -> None:
        """Set the aims of the last scene, of its options and reactions, and of the endings that follow."""
        scene.secret_is_out = True
        endings = [self.story.scene(name) for name in scene.successors]
        for ending in endings:
            ending.secret_is_out = True
        if not (arc := self.arc):
            _set_option_aims(scene, "to settle it", "to settle it the opposite way")
            return
        scene.aim = self._filled_in(arc.deadline)
        _set_option_aims(scene, self._filled_in(arc.oppose), self._filled_in(arc.protect))
        opposing = scene.options[0]
        proven = opposing.forks and self._depends_on(opposing, self.points.clue)
        won = arc.won if proven else arc.won._replace(result=arc.without_clue)
        sides = (won, arc.lost if opposing.forks else won), (arc.repaid, arc.alone)
        for option, (best, usual) in zip(scene.options, sides, strict=False):
            for reaction in option.reactions:
                outcome = best if option.forks and reaction is option.reactions[0] else usual
                reaction.aim = self._filled_in(outcome.result)
                self.story.scene(reaction.to[0]).aim = self._filled_in(outcome.fate)
        # A further option that shares an ending must come to the same thing as the option that the ending follows.
        for option in scene.options[2:]:
            if same := next((o for o in scene.options[:2] if o.reactions[-1].to == option.reactions[-1].to), None):
                option.aim = f"another way {same.aim}"
                for reaction in option.reactions:
                    reaction.aim = same.reactions[-1].aim

    def _depends_on(self, option: Option, event: int | None) -> bool:
        """Return whether an option's first reaction needs the deed that the first option of this event offers."""
        scenes = (scene for scene in self.story.scenes if event is not None and scene.event == event)
        facts = {fact for scene in scenes for fact in scene.options[0].reactions[0].sets}
        return not facts.isdisjoint(option.reactions[0].needs)

    def _filled_in(self, words: str) -> str:
        """Fill in the keeper, the hero and the clue in a line of an arc."""
        return words.format(keeper=self.keeper, hero=self.hero, clue=self.clue)


def _set_option_aims(scene: Scene, *aims: str) -> None:
    """Say what each of a scene's options must be about, in order."""
    for option, aim in zip(scene.options, aims, strict=False):
        option.aim = aim
