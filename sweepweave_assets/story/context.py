"""The part of a scene's prompt that tells the story so far, and the scenes that must be written before it.

A strong writer is given the whole plan and every passage that all players who get this far have read. A small writer
copies earlier passages, tells later events at once, and takes any fact that it is shown as true. It is given only the
choice that its scene follows from, if there is one. Its scenes then depend on few others, and are written side by side.
"""

from collections.abc import Iterator

from sweepweave_assets.story import prose
from sweepweave_assets.story.model import Option, Reaction, Scene, Story, Variant
from sweepweave_assets.story.paths import Arrival

RECENT_SCENES = 6
"""Older scenes are given by their line of the plot, so that a long story's prompts stay short."""

Read = tuple[Scene, Option | None, Reaction | None]


def waits_for(story: Story, scene: Scene, arrival: Arrival) -> list[Scene]:
    """Return the scenes that must be written before this one can be asked for, in the story's order."""
    earlier = story.ancestors(scene)
    if story.roomy or story.graph or scene.has_thresholds:
        return earlier
    parts: list[Variant | Option | Reaction] = [*scene.variants, *scene.options]
    named = {fact for part in parts + [r for r in scene.reactions if not r.aim] for fact in part.needs}
    shown = {seen.id for seen, *_ in _passages_shown(story, scene, arrival)}
    return [s for s in earlier if s.id in shown or any(named.intersection(r.sets) for r in s.reactions)]


def event_of(story: Story, scene: Scene) -> str:
    """Return a scene's line of the plot, after its author's beat if it has one."""
    event = None if scene.event is None else story.events[scene.event]
    return f"{prose.as_sentence(event.beat)} {event.text}".strip() if event else ""


def context(story: Story, scene: Scene, arrival: Arrival) -> Iterator[str]:
    """Yield the paragraphs of a prompt that give the plan, the story so far and the facts."""
    informed = story.roomy or story.graph
    if informed or scene.secret_is_out or story.config.outline:
        yield f"Secret: {story.secret}"
    if informed:
        yield _plan(story)
    elif story.config.outline and scene.event:
        yield "Told already: " + " ".join(event.text for event in story.events[: scene.event][-RECENT_SCENES:])
    seen = _passages_shown(story, scene, arrival)
    for place, (earlier, option, reaction) in enumerate(seen):
        old = place < len(seen) - RECENT_SCENES and earlier.event is not None
        lines = [f"Earlier: {event_of(story, earlier) if old else earlier.prose}"]
        lines += [f"Chosen: {option.text}"] if option else []
        yield "\n".join(lines + ([f"Result: {reaction.text}"] if reaction else []))
    ways = [way for way in story.ways_into(scene) if way[2].id not in arrival.always]
    if ways and (informed or not scene.options):
        results = "\n".join(f"- {option.text} {reaction.text}" for _, option, reaction in ways)
        yield f"The player has just read one of these, and what you write must follow from each:\n{results}"
    if story.graph:
        yield _scenes_seen(story, scene, arrival)
    if informed:
        yield _facts(story, arrival)


def _passages_shown(story: Story, scene: Scene, arrival: Arrival) -> list[Read]:
    """Return the scenes that a prompt quotes, each with its option and its reaction if every player had the same."""
    read = [
        (
            earlier,
            next((option for option in earlier.options if option.id in arrival.always), None),
            next((reaction for reaction in earlier.reactions if reaction.id in arrival.always), None),
        )
        for earlier in story.scenes
        if earlier.id in arrival.always
    ]
    if story.roomy or story.graph:
        return read
    if not scene.options:
        return read[-1:]
    chosen = [item for item in read if item[1]]
    return [item for item in chosen[-1:] if scene.event is None or scene.id in item[0].successors]


def _plan(story: Story) -> str:
    """Return the story's outline for a prompt: its planned scenes, or its numbered events."""
    if story.graph:
        return "The plan:\n" + "\n".join(f"{scene.id}: {event_of(story, scene)}" for scene in story.scenes)
    return "The plot:\n" + "\n".join(f"{n}. {event.beat} {event.text}" for n, event in enumerate(story.events, 1))


def _scenes_seen(story: Story, scene: Scene, arrival: Arrival) -> str:
    """Return the sentences of a prompt that say which scenes every player has seen, and which only some."""
    groups = {"Every player who is here has seen": arrival.always, "Only some have seen": arrival.sometimes}
    seen = {title: [s.id for s in story.scenes if s.id in ids and s is not scene] for title, ids in groups.items()}
    return " ".join([f"This is {scene.id}.", *(f"{title} {', '.join(ids)}." for title, ids in seen.items() if ids)])


def _facts(story: Story, arrival: Arrival) -> str:
    """Return the lines of a prompt that say which facts are true, false or uncertain on arrival at a scene."""
    facts, known = story.facts.values(), arrival.always | arrival.sometimes
    uncertain = [fact.text for fact in facts if fact.id in arrival.sometimes]
    groups = {
        "True now": [fact.text for fact in facts if fact.id in arrival.always],
        # The facts of the compiler's wiring have no names until the scenes that set them are written.
        "Not true": [fact.text for fact in facts if fact.id not in known and story.graph],
        "True for only some players, so mention one only in a line whose label names it": uncertain,
    }
    lines = [f"{title}: {'; '.join(texts)}." for title, texts in groups.items() if texts]
    if uncertain:
        lines.append(
            "Check each line against a player for whom each of those is true, and one for whom it is false. "
            "The player knows only the passages marked Earlier, and not the plan. Introduce afresh anything else "
            "that the main text, an Extra, an option or a result relies on."
        )
    return "\n".join(lines)
