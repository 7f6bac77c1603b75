"""Looks up a world's passages by name, and replaces their texts."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass

from sweepweave_assets.storyworld.model import Document, Encounter, Option, Reaction, World
from sweepweave_assets.storyworld.texts import text_script


@dataclass(frozen=True)
class Passage:
    """One scene, option or reaction, with the encounter and the option that it belongs to."""

    encounter: Encounter
    option: Option | None = None
    reaction: Reaction | None = None

    @property
    def kind(self) -> str:
        """Whether the passage is a `scene`, an `option` or a `reaction`."""
        return "reaction" if self.reaction else "option" if self.option else "scene"

    @property
    def part(self) -> Encounter | Option | Reaction:
        """The encounter, option or reaction that holds the passage's text."""
        return self.reaction or self.option or self.encounter

    @property
    def name(self) -> str:
        """The passage's kind and ID, as in `scene:dock`."""
        return f"{self.kind}:{self.part.id}"


class Passages:
    """A world's passages, in file order and by name."""

    def __init__(self, world: World) -> None:
        self.world, self._all = world, []
        for encounter in world.encounters:
            self._all.append(Passage(encounter))
            for option in encounter.options:
                self._all += [Passage(encounter, option), *(Passage(encounter, option, r) for r in option.reactions)]
        self._named = {item.part.id: item for item in reversed(self._all)} | {item.name: item for item in self._all}

    def __iter__(self) -> Iterator[Passage]:
        return iter(self._all)

    def get(self, name: str | None) -> Passage | None:
        """Return the passage with a name such as `scene:dock`, or the first with this ID alone, or None."""
        return self._named.get(name or "")

    def reworded(self, texts: Mapping[str, str]) -> Document:
        """Return a copy of the world's JSON with new texts for the named passages. The file must load whole."""
        document = deepcopy(self.world.document)
        for encounter in document["encounters"]:
            items = [("scene", encounter), *(("option", option) for option in encounter["options"])]
            items += [("reaction", reaction) for option in encounter["options"] for reaction in option["reactions"]]
            for kind, item in items:
                if (text := texts.get(f"{kind}:{item['id']}")) is not None:
                    item["text_script"] = text_script(text)
        return document
