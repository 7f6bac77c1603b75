"""What deeds do to the characters, and thresholds that real playthroughs fall on both sides of."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, repeat
from typing import NamedTuple

from sweepweave_assets.generation.drafting.layout import Choice, Scene

PLAYER = 0
NUDGE = 0.2
"""A character changes by a Nudge of this size."""
POLE, PULL = 0.95, 0.3
"""An opinion changes by a Blend, this share of the way to the pole."""
SMALLEST_GAP = 0.0002
FAIR_SHARE = 0.1
"""A division is even enough if its smallest part has this share of the playthroughs."""
SAMPLED_WAYS = 48


class Trait(NamedTuple):
    """A value that a character holds on an axis. `about` is the rest of its keyring.

    With none it is their own nature. With one it is their opinion of that character. With two it is what they believe
    the first thinks of the second.
    """

    character: int
    axis: str
    about: tuple[int, ...] = ()


class Leaning(NamedTuple):
    """One end of a trait: where it stands, or where an effect moves it."""

    trait: Trait
    sign: int

    def moved(self, value: float) -> float:
        if self.trait.about:
            return value * (1 - PULL) + self.sign * POLE * PULL
        return max(-0.99, min(0.99, value * (1 - NUDGE) + self.sign * NUDGE))


def consequences(scene: Scene, choice: Choice, mood: Leaning | None, full: bool) -> tuple[Leaning, ...]:
    """A deed moves the focus as the model says, shapes the player, and is judged by all who see it.

    At full density those present also see each other see it.
    """
    present = [scene.focus] if scene.witness is None else [scene.focus, scene.witness]
    traits = [Trait(PLAYER, choice.axis), *(Trait(character, choice.axis, (PLAYER,)) for character in present)]
    noticed = []
    if full and scene.witness is not None:
        traits.append(Trait(scene.focus, choice.axis, (scene.witness, PLAYER)))
    elif full:
        traits.append(Trait(PLAYER, choice.axis, (scene.focus, PLAYER)))
        noticed = [Leaning(Trait(PLAYER, mood.trait.axis, (scene.focus,)), mood.sign)] if mood else []
    return (*([mood] if mood else []), *(Leaning(trait, choice.sign) for trait in traits), *noticed)


class Way(NamedTuple):
    """The state after one real path, and its chance under random play. `knows` says that it took the hidden option."""

    values: Mapping[Trait, float]
    weight: float
    knows: bool = False

    def after(self, changes: Iterable[Leaning], share: float, learns: bool) -> "Way":
        moved = {change.trait: change.moved(self.values.get(change.trait, 0.0)) for change in changes}
        return Way({**self.values, **moved}, self.weight * share, self.knows or learns)

    def mean(self, traits: Sequence[Trait], minor: Sequence[Trait] = ()) -> float:
        """The `minor` traits together count as one."""
        total = sum(map(self.values.get, traits, repeat(0.0)))
        return (total + self.mean(minor)) / (len(traits) + 1) if minor else total / len(traits)


@dataclass(frozen=True)
class Split:
    """Ascending thresholds on the mean of some traits. `balance` is the share of playthroughs in the smallest part."""

    traits: tuple[Trait, ...]
    cuts: tuple[float, ...]
    balance: float
    minor: tuple[Trait, ...] = ()

    def part(self, way: Way) -> int:
        return bisect(self.cuts, way.mean(self.traits, self.minor))


class Arrivals:
    """Some of the ways in which a place can be reached.

    Each is a real path, so a threshold between two of them is proven to go both ways.
    """

    def __init__(self, ways: Iterable[Way]) -> None:
        self.ways = list(ways)
        if len(self.ways) > SAMPLED_WAYS:
            self.ways = _resampled(self.ways)

    def within(self, split: Split, part: int) -> "Arrivals":
        return Arrivals(way for way in self.ways if split.part(way) == part)

    def split(self, traits: Sequence[Trait], parts: int, minor: Sequence[Trait] = ()) -> Split:
        """The most even division by these traits into at most `parts`. It has no cut if their mean does not vary."""
        ordered = sorted((way.mean(traits, minor), way.weight) for way in self.ways) if traits or minor else []
        below = list(accumulate(weight for _, weight in ordered))
        gaps = {
            below[i] / below[-1]: round((ordered[i][0] + ordered[i + 1][0]) / 2, 5)
            for i in range(len(ordered) - 1)
            if ordered[i + 1][0] - ordered[i][0] > SMALLEST_GAP
        }
        shares: list[float] = []
        for k in range(1, min(parts, len(gaps) + 1)):
            shares.append(min(gaps.keys() - shares, key=lambda share: (abs(share - k / parts), share)))
        shares.sort()
        balance = min(high - low for low, high in zip([0, *shares], [*shares, 1], strict=True))
        return Split(tuple(traits), tuple(gaps[share] for share in shares), balance, tuple(minor))

    def divide(self, focus: int, axis: str, parts: int) -> Split | None:
        """A division by what the focus remembers, on this axis for choice, or else by what the player has become."""
        best = None
        for traits in self._tests(focus, axis):
            split = self.split(traits, parts)
            if not best or (len(split.cuts), split.balance) > (len(best.cuts), best.balance):
                best = split
            if len(best.cuts) == parts - 1 and best.balance >= FAIR_SHARE:
                break
        return best if best and best.cuts else None

    def _tests(self, focus: int, axis: str) -> Iterator[list[Trait]]:
        held = sorted({trait for way in self.ways for trait in way.values})
        varying = [trait for trait in held if len({way.values.get(trait, 0.0) for way in self.ways}) > 1]
        varying.sort(key=lambda trait: (trait.character not in (focus, PLAYER), trait.axis != axis))
        own = [trait for trait in varying if trait.character == PLAYER and not trait.about]
        mood = [trait for trait in varying if trait.character == focus and not trait.about]
        opinions, beliefs = (
            [t for t in varying if len(t.about) == order and t.about[-1] == PLAYER] for order in (1, 2)
        )
        yield opinions[:1] + beliefs[:1] + (mood[:1] or own[:1])
        yield opinions[:2] + beliefs[:1] + own[:1]
        yield opinions[:1] + own
        yield varying

    def fact(self, focus: int) -> Leaning | None:
        """The focus's opinion of the player, or else a side of the player's nature, that holds on every way."""
        for trait in sorted({trait for way in self.ways for trait in way.values}, reverse=True):
            if trait in (Trait(focus, trait.axis, (PLAYER,)), Trait(PLAYER, trait.axis)):
                values = [way.values.get(trait, 0.0) for way in self.ways]
                if min(values) > NUDGE / 2 or max(values) < -NUDGE / 2:
                    return Leaning(trait, 1 if values[0] > 0 else -1)
        return None


def _resampled(ways: list[Way]) -> list[Way]:
    """Ways at even steps of their summed chance, so that the few stand for all."""
    below = list(accumulate(way.weight for way in ways))
    step = below[-1] / SAMPLED_WAYS
    weights: defaultdict[int, float] = defaultdict(float)
    for index in range(SAMPLED_WAYS):
        # An offset that moves keeps the steps from falling in time with the options of a scene.
        weights[bisect(below, (index + (index * 0.618) % 1) * step)] += step
    return [ways[at]._replace(weight=weight) for at, weight in weights.items()]
