"""Asking a model for a passage again, with the story that leads up to it and a reviewer's note."""

import re
from collections.abc import Sequence

from branchwork_resources.digest import derive_seed
from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.language import LanguageModel, Request, Sampling
from sweepweave_assets.storyworld import World, rehearse
from sweepweave_assets.storyworld.passages import Passage
from sweepweave_assets.storyworld.wording import readable

_CONTEXT = 3000  # characters of the story so far
_PARTS = {
    "scene": "the next scene",
    "option": "a choice for the player, in one short line",
    "reaction": "what follows from the last choice",
}
_PREFACE = re.compile(r"\A[^\n]{0,40}\b(?:rewrit|revis|version|passage)[^\n:]{0,80}:\s+", re.I)


class Prompts:
    def __init__(self, world: World) -> None:
        self.world = world
        self._ways: dict[int, list[int]] = {}  # to each encounter, the last steps of a path that play took
        for path in rehearse(world, 256, paths=True).paths:
            for turn in range(0, len(path), 2):
                self._ways.setdefault(path[turn], path[max(turn - 8, 0) : turn])

    def _so_far(self, passage: Passage) -> str:
        way, told = self._ways.get(passage.encounter.index, []), []
        for at, answer in zip(way[::2], way[1::2], strict=True):
            encounter, reaction = self.world.encounters[at], self.world.reactions[answer]
            option = next(option for option in encounter.options if reaction in option.reactions)
            told += [encounter.text, f"> {option.text}", reaction.text]
        if passage.option:
            told += [passage.encounter.text, *[f"> {passage.option.text}"] * bool(passage.reaction)]
        story = "\n\n".join(map(readable, told))[-_CONTEXT:]
        opening = f"This is the interactive story “{self.world.title}”. {readable(self.world.about)[:_CONTEXT]}".strip()
        return f"{opening}\n\nThe story so far:\n{story}" if story else opening

    def to_write(self, passage: Passage) -> str:
        return f"{self._so_far(passage)}\n\nWrite {_PARTS[passage.kind]}. Reply with its words alone."

    def to_rewrite(self, passage: Passage, note: str | None) -> str:
        return (
            f"{self._so_far(passage)}\n\nHere is a draft of {_PARTS[passage.kind]}:\n{passage.part.text}\n\n"
            "Rewrite this draft. Keep what happens in it, its language, its point of view and about its length. "
            f"The editor's note: {note or 'Make it vivid, clear and true to the story so far.'}\n"
            "Reply with the rewritten draft alone."
        )


def rewritten(
    world: World, passages: Sequence[Passage], model: LanguageModel, note: str | None, seed: int
) -> dict[str, str]:
    """The new words by passage. One whose reply is cut short or empty keeps its old words."""
    prompts = Prompts(world)
    requests = [
        Request(
            [{"role": "user", "content": prompts.to_rewrite(passage, note)}],
            Sampling(
                temperature=0.7,
                max_tokens=3 * model.count_tokens(passage.part.text) + (20 if passage.kind == "option" else 160),
            ),
            seed=derive_seed(seed, passage.name, note),
        )
        for passage in passages
    ]
    replies = model.complete(requests)
    texts = {passage.name: _bare(reply.text) for passage, reply in zip(passages, replies, strict=True) if reply.ok}
    if not any(texts.values()):
        why = next((reply.error for reply in replies if reply.error), "its reply was empty")
        raise BranchworkError(f"The model gave no passage ({why}); try again, or with another note.")
    return {name: text for name, text in texts.items() if text}


def _bare(reply: str) -> str:
    """Without a line that announces it, or quotation marks around the whole."""
    text = _PREFACE.sub("", reply.strip()).removeprefix("> ").strip()
    return text[1:-1] if re.fullmatch(r'["“][^"“”]+["”]', text) else text
