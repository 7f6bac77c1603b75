"""Renders a world as a script that a labeller can read without learning who wrote it."""

from collections import defaultdict
from collections.abc import Iterator

from sweepweave_assets.scoring.passages import plain
from sweepweave_assets.storyworld import Rehearsal, World, rehearse

RUNS = 4096


class Script:
    """The passages that play reaches, under neutral IDs. Passages with the same text share one ID.

    Conditions are shown as the earlier choices that they depend on, so the names of facts and traits stay hidden.
    """

    def __init__(self, world: World) -> None:
        self.world = world
        self.played: Rehearsal = rehearse(world, RUNS, paths=True)
        self.passages: dict[str, list[str]] = defaultdict(list)  # the world's own IDs, by neutral ID
        self._ids: dict[tuple[str, str], str] = {}
        self._option_of = {r.index: option for option in world.options for r in option.reactions}
        self._scene_of = {option.index: encounter for encounter in world.encounters for option in encounter.options}
        self._earlier: dict[tuple[str, int], set[int]] = defaultdict(set)  # options that can come before each part
        depth: dict[int, int] = {}
        for path in self.played.paths:
            chosen = [self._option_of[reaction].index for reaction in path[1::2]]
            for step, index in enumerate(path):
                kind, before = "reaction" if step % 2 else "scene", chosen[: step // 2]
                self._earlier[kind, index].update(before)
                if step % 2:
                    self._earlier["option", chosen[step // 2]].update(before)
                else:
                    depth[index] = max(step, depth.get(index, 0))
        self._scenes = [world.encounters[index] for index in sorted(depth, key=lambda index: (depth[index], index))]
        self._numbers = {scene.index: number for number, scene in enumerate(self._scenes, 1)}
        self.text = "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        yield f"# {plain(self.world.title)}\n\n{plain(self.world.about)}\n"
        yield f"Cast: {', '.join(character.name for character in self.world.characters)}"
        for scene in self._scenes:
            yield f"\n## {'Scene' if scene.options else 'Ending'} {self._numbers[scene.index]}"
            history = self._earlier["scene", scene.index]
            met = {option.index for index in history for option in self._scene_of[index].options}
            yield from self._condition("", history, {index for index in met if self.played.chosen[index]})
            yield self._passage("scene", scene.id, scene.text)
            for option in (option for option in scene.options if self.played.chosen[option.index]):
                yield f"- Option {self._option_name(option.index)}: {plain(option.text)}"
                open_after = self._earlier["option", option.index]
                yield from self._condition("  ", open_after, history)
                for reaction in (reaction for reaction in option.reactions if self.played.fired[reaction.index]):
                    following = sorted(
                        self._numbers[i] for i in self.played.successors[reaction.index] if i is not None
                    )
                    yield f"  - {self._passage('reaction', reaction.id, reaction.text)}"
                    yield from self._condition("    ", self._earlier["reaction", reaction.index], open_after)
                    yield f"    Next: {' or '.join(map(str, following)) or 'the story stops'}"

    def _option_name(self, index: int) -> str:
        scene = self._scene_of[index]
        return f"{self._numbers[scene.index]}{chr(ord('a') + index - scene.options[0].index)}"

    def _condition(self, indent: str, possible: set[int], others: set[int]) -> Iterator[str]:
        if never := sorted(others - possible):
            yield f"{indent}(Never shown after option {', '.join(map(self._option_name, never))}.)"

    def _passage(self, kind: str, own_id: str, written: str) -> str:
        if not (text := " ".join(plain(written).split())):
            return "(No text.)"
        is_copy = (kind, text) in self._ids
        neutral = self._ids.setdefault((kind, text), f"P{len(self._ids) + 1}")
        self.passages[neutral].append(own_id)
        return f"(The text of {neutral} again.)" if is_copy else f"[{neutral}] {text}"
