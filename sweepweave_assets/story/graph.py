"""A graph of scenes and facts that a strong writer plans for itself, and the checks that make it sound."""

import re
from graphlib import CycleError, TopologicalSorter

from pydantic import BaseModel, ConfigDict, ValidationError

from sweepweave_assets.configs import Config
from sweepweave_assets.story import prose
from sweepweave_assets.story.model import Event, Fact, Needs, Option, Reaction, Scene, Story, Variant
from sweepweave_assets.story.paths import prune

FEWEST_FACTS, MOST_FACTS, MOST_VARIANTS = 3, 12, 5
STRONG_SIZE = 30
"""The size, in billions of parameters, from which a model counts as strong enough to plan a graph."""
_STRONG_FAMILIES = re.compile(r"\b(?:gpt-[4-9]|o[1-9]\b|claude|gemini|grok|deepseek|kimi|mistral-(?:large|medium))")


class UnsoundGraphError(ValueError):
    """The writer's graph cannot be made into a sound world."""


class _Planned(BaseModel):
    model_config = ConfigDict(extra="forbid")


class PlannedFact(_Planned):
    id: str
    statement: str


class PlannedReaction(_Planned):
    when: list[str]
    outcome: str
    sets: list[str]
    next: str


class PlannedOption(_Planned):
    deed: str
    needs: list[str]
    reactions: list[PlannedReaction]


class PlannedScene(_Planned):
    id: str
    event: str
    variants: list[list[str]]
    options: list[PlannedOption]


class Graph(_Planned):
    facts: list[PlannedFact]
    scenes: list[PlannedScene]


def is_strong(model: str) -> bool:
    """Guess from a model's name whether it is large enough to plan a graph. An unknown name counts as small."""
    if model.startswith(("/", ".", "~")):
        # The folders above a model say nothing of it, except the one that Hugging Face's cache names after it.
        *folders, name = model.rstrip("/").split("/")
        model = " ".join([*(folder for folder in folders if folder.startswith("models--")), name])
    sizes = [float(size) for size in re.findall(r"(?<![a-z\d.])(\d+(?:\.\d+)?)b\b", model.lower().replace("_", "-"))]
    return max(sizes) >= STRONG_SIZE if sizes else bool(_STRONG_FAMILIES.search(model.lower()))


def may_plan_graph(config: Config) -> bool:
    """Return whether the writer may plan its own graph, which it may not if the config fixes the structure."""
    return not (config.outline or config.shape or config.options or config.density == "full")


def wire(story: Story, reply: str) -> None:
    """Give a story the scenes and facts of the writer's graph, or raise `UnsoundGraphError` and leave it unchanged."""
    try:
        graph = Graph.model_validate_json(reply)
    except ValidationError:
        raise UnsoundGraphError("It is not JSON of the form that was asked for.") from None
    config = story.config
    wired = Story(config, story.acts, facts={f.id: Fact(f.id, prose.as_statement(f.statement)) for f in graph.facts})
    _check(0 < len(graph.scenes) <= 2 * config.encounters, f"It needs {config.encounters} scenes and endings.")
    _check(len(wired.facts) <= MOST_FACTS, f"It has more than {MOST_FACTS} facts.")
    planned = _in_order(graph)
    names = {item.id: f"{'scene' if item.options else 'ending'}_{n}" for n, item in enumerate(planned, 1)}
    wired.events = [Event(prose.plain(item.event)) for item in planned]
    wired.scenes = [_scene(item, place, names, wired) for place, item in enumerate(planned)]
    prune(wired)
    playable = [scene for scene in wired.scenes if scene.options]
    _check(abs(len(wired.scenes) - config.encounters) <= 1, f"A player can reach {len(wired.scenes)} of its scenes.")
    _check(len(wired.scenes) - len(playable) >= 2, "It has fewer than two endings.")
    _check(all(len(scene.options) > 1 for scene in playable), "A scene has only one option that can be taken.")
    early = [s for s in playable if not wired.is_climax(s)]
    facts = {fact for scene in early for reaction in scene.reactions for fact in reaction.sets}
    _check(len(facts) >= FEWEST_FACTS, f"Fewer than {FEWEST_FACTS} facts from before the climax change anything.")
    for scene in [scene for scene in early if scene.level > 1][::2]:
        if option := next((o for o in scene.options if not o.needs and len(o.reactions) == 1), None):
            option.add_trait_reaction()
    story.graph, story.events, story.facts, story.scenes = reply, wired.events, wired.facts, wired.scenes


def _check(condition: bool, fault: str) -> None:
    """Reject the planned graph with this message unless the condition holds."""
    if not condition:
        raise UnsoundGraphError(fault)


def _in_order(graph: Graph) -> list[PlannedScene]:
    """Return the scenes with the opening first, and each after all that lead to it."""
    scenes = {scene.id: scene for scene in graph.scenes}
    sorter = TopologicalSorter[str](dict.fromkeys(scenes, ()))
    for scene in graph.scenes:
        for reaction in (reaction for option in scene.options for reaction in option.reactions):
            _check(reaction.next in scenes, f"There is no scene {reaction.next}.")
            sorter.add(reaction.next, scene.id)
    try:
        order = list(sorter.static_order())
    except CycleError:
        raise UnsoundGraphError("A path through it loops.") from None
    _check(order[0] == graph.scenes[0].id, "A reaction leads back to the opening.")
    return [scenes[name] for name in order]


def _scene(planned: PlannedScene, event: int, names: dict[str, str], story: Story) -> Scene:
    """Turn one scene of the writer's graph into a scene of the story, which has no words yet."""

    def needs(conditions: list[str]) -> Needs:
        """Read conditions such as `not door_open` as the value that each fact must have. Refuse an unlisted fact."""
        found = {name.removeprefix("not "): not name.startswith("not ") for name in conditions}
        _check(found.keys() <= story.facts.keys(), f"{planned.id} uses a fact that is not listed.")
        return found

    name = names[planned.id]
    _check(len(planned.variants) <= MOST_VARIANTS, f"{planned.id} has more than {MOST_VARIANTS} variants.")
    _check(not planned.options or not all(o.needs for o in planned.options), f"{planned.id} can lock.")
    variants = [Variant(f"{name}_v{n}", needs(when)) for n, when in enumerate(planned.variants, 1)]
    scene = Scene(name, event, variants=variants)
    for number, option in enumerate(planned.options, 1):
        _check(bool(option.reactions), f"An option of {planned.id} has no reaction.")
        reactions = [
            Reaction(f"{name}_o{number}_r{n}", [names[r.next]], needs(r.when), aim=prose.plain(r.outcome))
            for n, r in enumerate(option.reactions, 1)
        ]
        for reaction, source in zip(reactions, option.reactions, strict=True):
            reaction.sets = [fact for fact, wanted in needs(source.sets).items() if wanted]
        reactions[-1].needs = {}
        deed = prose.plain(option.deed)
        scene.options.append(Option(f"{name}_o{number}", reactions, needs(option.needs), hidden=True, aim=deed))
    return scene
