"""Puts a reviewer's words into a story, from which the world file is then compiled again."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from difflib import SequenceMatcher

from branchwork_resources.errors import BranchworkError
from sweepweave_assets.story.compiler import clones_of, paragraphs
from sweepweave_assets.story.model import Story
from sweepweave_assets.storyworld.facts import original_id

ALIKE = 0.5
"""The share of its words that a paragraph must keep to count as an edit of an old one."""


def edited(story: Story, texts: Mapping[str, str]) -> Story:
    """Return a copy of a story with new words for some passages of its world file.

    Passages are named as in review: `scene:scene_3__2`, `option:scene_1_o2` or `reaction:scene_1_o2_r1`. A change to
    one clone reaches every clone that shares those words.
    """
    story = deepcopy(story)
    options = {f"option:{option.id}": option for scene in story.scenes for option in scene.options}
    reactions = {f"reaction:{reaction.id}": reaction for scene in story.scenes for reaction in scene.reactions}
    clones = {f"scene:{c.named(c.scene.id)}": c for some in clones_of(story).values() for c in some}
    changes: list[tuple[object, str, str]] = []
    for name, text in texts.items():
        if part := options.get(original_id(name)) or reactions.get(original_id(name)):
            changes.append((part, "text", text))
        elif clone := clones.get(name):
            places = paragraphs(story, clone)
            old = [getattr(*place) for place in places]
            new = _assign_paragraphs(text, old, main=places.index((clone.scene, "text")))
            changes += [(*place, words) for place, was, words in zip(places, old, new, strict=True) if words != was]
        else:
            raise BranchworkError(f"The story has no passage {name!r}.")
    for owner, attribute, words in changes:
        setattr(owner, attribute, words)
    return story


def _assign_paragraphs(text: str, old: Sequence[str], main: int) -> list[str]:
    """Share an edited scene's paragraphs among the places that its old ones came from.

    `main` is the place of the scene's own text. Each other place takes back the paragraphs that resemble its old
    words, and is left empty if there are none. The scene's own text takes the rest, and always keeps at least one.
    """
    new = [paragraph.strip() for paragraph in text.split("\n\n") if paragraph.strip()]
    before = [(place, paragraph) for place, words in enumerate(old) for paragraph in words.split("\n\n")]

    def source(paragraph: str) -> int:
        """Return the place of the old paragraph that this one most resembles, or -1 if none is close."""
        ratio, place = max((SequenceMatcher(None, was.split(), paragraph.split()).ratio(), at) for at, was in before)
        return place if ratio >= ALIKE else -1

    places = [source(paragraph) for paragraph in new]
    if len(new) == len(before):
        # A paragraph that was written afresh stands where the one that it replaces stood.
        places = [found if found >= 0 else place for found, (place, _) in zip(places, before, strict=True)]
    places = [main if place < 0 else place for place in places]
    if main not in places:
        raise BranchworkError(
            "That would leave the scene with no words of its own; keep or rewrite its main paragraph."
        )
    return ["\n\n".join(p for p, place in zip(new, places, strict=True) if place == at) for at in range(len(old))]
