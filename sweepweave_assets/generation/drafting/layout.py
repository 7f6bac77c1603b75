"""The shape of a world, drawn from its config's seed before any word is written.

Scenes stand in levels, and a playthrough makes one choice at each. Options lead only to the next level, so no path can
loop, and the first option of a scene is always open, so none can lock. Each option takes a side: one end of an axis.

| Shape | A level of several scenes |
|---|---|
| `braid` | Is entered by the side of the last choice, and joins the others again |
| `strands` | Likewise, but the two strands stay apart and have their own endings |
| `pools` | Is a pool, from which the spools choose by state |
"""

import math
import random
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import cycle, pairwise
from typing import Literal, get_args

from sweepweave_assets.configs import Config
from sweepweave_assets.configs.config import Shape
from sweepweave_assets.generation.drafting.conduct import is_feeling, plainest

Kind = Literal["opening", "middle", "climax", "ending"]
Lock = Literal["locked", "hidden"]
Pool = tuple[str, ...]
"""The scenes that may come next. Of several, state decides: the first is for those nearest the axes' first words."""

PLAYED_SHARE = 0.7
"""Of a world's scenes, about this share is on any one path."""


@dataclass
class Choice:
    """`sign` is the end of the axis that the deed shows. `reactions` is the most that it may have.

    `mood` is the axis on which it changes the character whom the player faces.
    """

    id: str
    axis: str
    sign: int
    leads_to: Pool = ()
    reactions: int = 1
    lock: Lock | None = None
    mood: str = ""

    def reaction_id(self, index: int) -> str:
        return f"{self.id}_r{index + 1}"


@dataclass(eq=False)
class Scene:
    """`focus` is the character whom the player faces, and `witness` another who is there.

    `parent` is the last scene that every arrival has seen. `side` is the side of the choice that leads here, and
    `record` the side that the player has mostly taken, where either is the same for every arrival. A secret ending is
    for those who took the option that it `needs`.
    """

    id: str
    kind: Kind
    level: int
    focus: int
    parent: "Scene | None" = None
    witness: int | None = None
    side: int = 0
    record: int = 0
    needs: str | None = None
    act: int = 0
    choices: list[Choice] = field(default_factory=list)


def lay_out(config: Config) -> list[Scene]:
    """Exactly `config.encounters` scenes, each after all that lead to it."""
    return _Layout(config).scenes


def deed_axes(config: Config) -> list[str]:
    """The axes on which options take sides, at least two. A feeling makes a poor dilemma, so those come last."""
    axes = sorted(random.Random(config.seed).sample(config.properties, len(config.properties)), key=is_feeling)
    return axes[: max(2, len(axes) - sum(map(is_feeling, axes)))]


def ways_into(scene: Scene, scenes: Iterable[Scene]) -> list[tuple[Scene, Choice]]:
    """The options that may lead to a scene, each with its own scene."""
    if scene.needs and scene.parent:
        return [(scene.parent, choice) for choice in scene.parent.choices if choice.sign == scene.side]
    return [(source, choice) for source in scenes for choice in source.choices if scene.id in choice.leads_to]


class _Layout:
    def __init__(self, config: Config) -> None:
        self.config, self.chance, self.full = config, random.Random(config.seed), config.density == "full"
        self.scenes: list[Scene] = []
        self.shape: Shape = config.shape or self.chance.choice(get_args(Shape))
        self._focus = cycle(range(1, config.characters))
        self._axes = deed_axes(config)

        endings = self._count_endings()
        levels = [self._level(index, width) for index, width in enumerate(self._widths(config.encounters - endings))]
        for scene in levels[-1]:
            scene.kind = "climax"
        for before, after in pairwise(levels):
            self._link(before, after)
        self._seat_witnesses()
        self._finish(levels[-1], endings, self._lock(secret=endings == 5 and len(levels[-1]) == 1))
        self._divide_into_acts(len(levels) + 1)
        self._give_moods()

    def _count_endings(self) -> int:
        size = self.config.encounters
        usual = 2 if size < 6 else 3 if size < 9 else 4 if size < 11 or self.config.options == 2 else 5
        return min(usual, size - len(self.config.outline))

    def _widths(self, scenes: int) -> list[int]:
        """A level is wide only where playthroughs already differ enough to fill it."""
        first = 2 if self.full or self.shape == "pools" else 1
        depth = max(3, len(self.config.outline), math.ceil(PLAYED_SHARE * scenes))
        if self.shape == "strands" and self.config.encounters - scenes >= 4 and 0 < scenes - depth <= depth - first:
            return [1] * (2 * depth - scenes) + [2] * (scenes - depth)
        while scenes - depth > max(0, depth - 1 - first):
            depth += 1
        widths = [1] * depth
        for level in self.chance.sample(range(first, depth - 1), scenes - depth):
            widths[level] = 2
        wide = [level for level, width in enumerate(widths) if width == 2]
        if self.shape == "pools" and len(wide) > 2:
            widths[wide[0]], widths[wide[-1]] = 1, 3
        return widths

    def _level(self, level: int, width: int) -> list[Scene]:
        scenes = [self._add("middle" if level else "opening", level, next(self._focus)) for _ in range(width)]
        # Options past the first two take the axis of the level before, so that a locked one rests on an earlier deed.
        axis, other = (self._axes[at % len(self._axes)] for at in (level, level - 1))
        count = self.config.options or ((4 if level else 3) if self.full else 2)
        for scene in scenes:
            one, two = self.chance.choice((-1, 1)), self.chance.choice((-1, 1))
            sides = [(axis, one), (axis, -one), (other, two), (other, -two), (axis, one)]
            scene.choices = [Choice(f"{scene.id}_o{n + 1}", *side) for n, side in enumerate(sides[:count])]
            for choice in scene.choices if self.full else [self.chance.choice(scene.choices)]:
                choice.reactions = 3 if self.full else 2
        return scenes

    def _add(self, kind: Kind, level: int, focus: int, **more: object) -> Scene:
        name = f"{'ending' if kind == 'ending' else 'scene'}_{len(self.scenes) + 1}"
        self.scenes.append(Scene(name, kind, level, focus, **more))  # type: ignore[arg-type]
        return self.scenes[-1]

    def _link(self, before: list[Scene], after: list[Scene]) -> None:
        if self.shape != "pools" and len(before) == len(after):
            for source, scene in zip(before, after, strict=True):
                scene.parent = source
                _lead(source, dict.fromkeys((-1, 1), (scene.id,)))
            return
        shared = before[0]
        while len(before) > 1 and shared.parent and sum(s.level == shared.level for s in self.scenes) > 1:
            shared = shared.parent
        for scene in after:
            scene.parent = shared
        if self.shape != "pools" and len(after) == 2:
            after[0].side, after[1].side = -1, 1
            _lead(before[0], {scene.side: (scene.id,) for scene in after})
            return
        if len(after) > 1:
            after[0].record, after[-1].record = -1, 1
        for source in before:
            _lead(source, dict.fromkeys((-1, 1), tuple(scene.id for scene in after)))

    def _seat_witnesses(self) -> None:
        """At full density every scene has one. Otherwise only a character who has no scene of their own is one."""
        others = self.config.characters - 1
        unseen = sorted(set(range(1, others + 1)) - {scene.focus for scene in self.scenes})
        for scene in self.scenes:
            if unseen:
                scene.witness = unseen.pop()
            elif self.full and others > 1:
                scene.witness = scene.focus % others + 1

    def _lock(self, secret: bool) -> Choice | None:
        """Lock the last option of every other scene that has a past, and return the hidden one, if any."""
        late = [scene for scene in self.scenes if scene.level > 1]
        middle = [scene for scene in late if scene.kind == "middle"]
        # A climax with two options keeps both, or its endings could not all be reached.
        lockable = late if self.config.options != 2 or self.config.encounters < 6 else middle
        plain = [scene for scene in middle if not scene.record]
        hiding = (plain or middle)[-1] if secret else None
        for index, scene in enumerate(lockable):
            if self.full or index % 2 == 0 or scene is hiding:
                if not self.config.options and not self.full:
                    like = self.chance.choice(scene.choices)
                    axis = self._axes[(scene.level - 1) % len(self._axes)]
                    scene.choices.append(Choice(f"{scene.id}_o3", axis, like.sign, like.leads_to))
                scene.choices[-1].lock = "hidden" if scene is hiding else "locked"
        return hiding.choices[-1] if hiding else None

    def _finish(self, climaxes: list[Scene], endings: int, hidden: Choice | None) -> None:
        """The player's record decides the ending. Given three or more, the last choice decides between which two."""
        for climax, count in zip(climaxes, [endings] if len(climaxes) == 1 else [endings - 2, 2], strict=True):

            def add(side: int, record: int, needs: str | None = None, climax: Scene = climax) -> str:
                more = {"parent": climax, "side": side, "record": record, "needs": needs}
                return self._add("ending", climax.level + 1, climax.focus, **more).id

            if count == 2:
                _lead(climax, dict.fromkeys((-1, 1), (add(0, -1), add(0, 1))))
            elif count == 3:
                low, wavering, high = add(-1, -1), add(0, 0), add(1, 1)
                _lead(climax, {-1: (low, wavering), 1: (wavering, high)})
            else:
                _lead(climax, {side: (add(side, -1), add(side, 1)) for side in (-1, 1)})
            if hidden:
                add(hidden.sign, 0, hidden.id)

    def _give_moods(self) -> None:
        """Offered the deed's own axis, a model gives the focus the player's trait. An axis with no use gets a scene."""
        choices = [choice for scene in self.scenes for choice in scene.choices]
        for choice in choices:
            choice.mood = plainest([axis for axis in self.config.properties if axis != choice.axis])
        used = {axis for choice in choices for axis in (choice.axis, choice.mood)}
        unused = [axis for axis in self.config.properties if axis not in used]
        for scene, axis in zip([scene for scene in self.scenes if scene.choices][::-1], unused, strict=False):
            for choice in scene.choices:
                choice.mood = axis

    def _divide_into_acts(self, levels: int) -> None:
        acts = self.config.spools
        for index, scene in enumerate(self.scenes):
            scene.act = scene.level * acts // levels if acts <= levels else index * acts // len(self.scenes)


def _lead(scene: Scene, by_side: dict[int, Pool]) -> None:
    for choice in scene.choices:
        choice.leads_to = by_side[choice.sign]
