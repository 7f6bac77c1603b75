"""Finds what a corpus repeats too often: its commonest phrases, images, openings, names and shapes."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import combinations, islice
from statistics import fmean

from branchwork_resources import text
from sweepweave_assets.scoring.passages import name_words, phrases, plain
from sweepweave_assets.scoring.vocabulary import is_telling
from sweepweave_assets.storyworld import World

SAMPLE, PAIRED, SHOWN = 500, 60, 8
"""The most worlds that are read, the most that are compared in pairs, and the most habits reported of each kind."""
LEAST_WORLDS = 3
"""A feature must be in this many worlds to count as overused. In fewer, it may be chance or a shared subject."""
LIMITS = {"phrases": 0.2, "images": 0.1, "openings": 0.15, "names": 0.3, "shapes": 0.6}
"""The share above which a feature is overused: of reactions for images and openings, and of worlds for the rest.

An image is a content word in a reaction, an opening is a reaction's first two words, and a shape is a world's numbers
of scenes, options and endings.
"""
ALIKE = 0.25
"""The value of `Habits.likeness` above which the worlds count as too alike."""
NAME = "NAME"

Feature = tuple[str, str]
"""A kind from `LIMITS`, and some words."""


@dataclass(frozen=True)
class Habit:
    """A phrase, word, name or shape that several worlds repeat. `stock` means that it is overused, by `LIMITS`."""

    text: str
    share: float
    worlds: int
    stock: bool


@dataclass(frozen=True)
class Habits:
    """What some worlds have in common.

    `commonest` is by kind, commonest first. `likeness` is the mean share of meaningful words that two worlds share.
    """

    worlds: int
    commonest: dict[str, list[Habit]]
    likeness: float


@dataclass(frozen=True)
class WorldFeatures:
    """What one world might share with others: the features of each scene, of each reaction and of the whole."""

    scenes: list[set[Feature]]
    reactions: list[set[Feature]]
    whole: set[Feature]


def words_without_names(prose: str, names: Collection[str]) -> list[str]:
    """Split prose into words, with `NAME` in place of each of `names`, so that phrases match whoever they are about."""
    return [NAME if word.removesuffix("'s") in names else word for word in text.words(prose)]


def features_of(world: World, asked: Collection[str] = ()) -> WorldFeatures:
    """Collect a world's phrases, images, openings, names and shape, to be compared with other worlds'.

    The words in `asked` come from its brief, so they do not count.
    """
    names = name_words(character.name for character in world.characters)

    def features(prose: str, reaction: bool) -> set[Feature]:
        """Collect one passage's phrases, and for a reaction also its images and its opening."""
        words = words_without_names(prose, names)
        free = [word != NAME and is_telling(word) and word not in asked for word in words]
        runs = zip(phrases(words), phrases(free), strict=True)
        found = {("phrases", " ".join(run)) for run, counts in runs if any(counts)}
        if reaction and words:
            found |= {("images", word) for word, counts in zip(words, free, strict=True) if counts}
            found |= {("openings", " ".join(words[:2]))} if words[:2] != [NAME, NAME] else set()
        return found

    scenes = [features(max(plain(e.text).split("\n"), key=len), False) for e in world.encounters]
    endings = sum(not encounter.options for encounter in world.encounters)
    shape = f"{len(world.encounters) - endings} scenes, {len(world.options)} options, {endings} endings"
    cast = {("names", word.title()) for word in names if word not in asked}
    return WorldFeatures(scenes, [features(plain(r.text), True) for r in world.reactions], {("shapes", shape), *cast})


def count_habits(samples: Iterable[WorldFeatures]) -> Habits:
    """Find the features that the first `SAMPLE` worlds most often share, and how alike the worlds are."""
    in_worlds: Counter[Feature] = Counter()
    in_reactions: Counter[Feature] = Counter()
    worlds, reactions, vocabularies = 0, 0, []
    for one in islice(samples, SAMPLE):
        features = one.whole.union(*one.scenes, *one.reactions)
        in_worlds.update(features)
        in_reactions.update(feature for found in one.reactions for feature in found if feature[0] != "phrases")
        worlds, reactions = worlds + 1, reactions + len(one.reactions)
        vocabularies += [{feature for feature in features if feature[0] == "images"}] * (worlds <= PAIRED)
    found: dict[str, list[Habit]] = {kind: [] for kind in LIMITS}
    for (kind, words), count in in_worlds.items():
        if count > 1:
            share = in_reactions[kind, words] / reactions if (kind, words) in in_reactions else count / worlds
            found[kind].append(Habit(words, round(share, 3), count, count >= LEAST_WORLDS and share > LIMITS[kind]))
    commonest = {kind: sorted(found[kind], key=lambda h: (not h.stock, -h.share, h.text))[:SHOWN] for kind in LIMITS}
    alike = [len(one & other) / len(one | other) for one, other in combinations(filter(None, vocabularies), 2)]
    return Habits(worlds, commonest, round(fmean(alike or [0]), 3))
