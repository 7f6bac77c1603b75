"""Formats a world's texts, values and warnings for a player, in the terminal and on the page."""

import re

from sweepweave_assets.storyworld.model import World

_CLICK_THROUGH = re.compile(r"\[\[([^\[\]|]*)\|continue\]\]\s*")


def readable(text: str) -> str:
    """Return a passage's text with SweepWeave's click-to-continue markup turned into paragraphs."""
    return _CLICK_THROUGH.sub(r"\1\n\n", text).strip()


def caveat(world: World) -> str | None:
    """Return a warning that the real engine would play this file differently or wrongly, or None if it would not."""
    if not world.problems:
        return None
    if world.problems[0].kind in ("old_project", "export"):
        return f"{world.problems[0]} It is played as `repair` converts it."
    # A value that cannot be read is named first, since this player has had to put another in its place.
    cause = next((problem for problem in world.problems if problem.kind == "malformed"), world.problems[0])
    if world.loads_whole:
        return f"The SweepWeave engine loads this file but misplays parts of it, and so does this player. {cause}"
    return f"The SweepWeave engine would not load this file whole, so it is played as its author meant it. {cause}"


def slot_labels(world: World, *, falling: bool = False) -> list[tuple[str, str]]:
    """Return a character's name and a readable label for each of a world's stored values.

    The label says what grows as the value rises, or with `falling` as it falls.
    """
    names = {character.id: character.name for character in world.characters}
    properties = {item.id: item.name for item in world.properties}
    labels = []
    for slot in world.slots:
        name, others = properties[slot.property], [names.get(other, other) for other in slot.about]
        if others:
            name = re.sub(r"^p+\d?(?=[A-Z])", "", name)
        if world.author == "Branchwork":
            # Our axes count up towards their second word, but towards the first in undated worlds, which are from 0.1.
            name = name.split("_")[-1 if bool(world.document.get("creation_time")) != falling else 0].lower()
        labels.append((names[slot.character], f"{name} (view of {', of '.join(others)})" if others else name))
    return labels
