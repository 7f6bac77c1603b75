"""Has a model rewrite passages to a reviewer's note, and puts new words into a world and its story."""

import json
import re
from collections.abc import Mapping, Sequence

from branchwork_resources.digest import derive_seed
from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.language import LanguageModel, Request, Sampling
from sweepweave_assets.story import Story, compile_story, edited
from sweepweave_assets.storyworld import World, rehearse
from sweepweave_assets.storyworld.facts import original_id
from sweepweave_assets.storyworld.passages import Passage, Passages
from sweepweave_assets.storyworld.wording import readable

_CONTEXT = 3000  # characters of the story so far
_PARTS = {
    "scene": "the next scene",
    "option": "a choice for the player, in one short line",
    "reaction": "what follows from the last choice",
}
_PREFACE = re.compile(r"\A[^\n]{0,40}\b(?:rewrit|revis|version|passage)[^\n:]{0,80}:\s+", re.I)


def reworded(passages: Passages, story: str | None, texts: Mapping[str, str]) -> dict[str, str | None]:
    """Put new texts into a world's passages, and return its new `world` and `story` as JSON.

    A world that has a story is compiled again from it, so a change to one clone of a scene reaches the others.
    """
    changed = edited(Story.from_json(story), texts) if story else None
    document = compile_story(changed) if changed else passages.reworded(texts)
    return {"world": json.dumps(document, ensure_ascii=False), "story": changed.to_json() if changed else None}


class Prompts:
    """Makes the prompts for a world's passages, each with the end of one path that leads to it."""

    def __init__(self, world: World) -> None:
        self.world = world
        self._ways: dict[int, list[int]] = {}  # to each encounter, the last steps of a path that play took
        for path in rehearse(world, 256, paths=True).paths:
            for turn in range(0, len(path), 2):
                self._ways.setdefault(path[turn], path[max(turn - 8, 0) : turn])

    def _so_far(self, passage: Passage) -> str:
        """Return the start of a prompt, with the story's title, its premise and the passages that lead to this one."""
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
        """Return a prompt that asks for this passage, which is stored with an edit for use as preference data."""
        return f"{self._so_far(passage)}\n\nWrite {_PARTS[passage.kind]}. Reply with its words alone."

    def to_rewrite(self, passage: Passage, draft: str, note: str | None) -> str:
        """Return a prompt that asks a model to rewrite a draft of this passage by an editor's note."""
        return (
            f"{self._so_far(passage)}\n\nHere is a draft of {_PARTS[passage.kind]}:\n{draft}\n\n"
            "Rewrite this draft. Keep what happens in it, its language, its point of view and about its length. "
            f"The editor's note: {note or 'Make it vivid, clear and true to the story so far.'}\n"
            "Reply with the rewritten draft alone."
        )


def rewritten(
    world: World, passages: Sequence[Passage], model: LanguageModel, note: str | None, seed: int
) -> dict[str, str]:
    """Ask a model to rewrite passages by a note, and return the new texts by the passages' names.

    Where a reply is cut short or empty, the old text stays.

    Words that the clones of a scene share are rewritten once. Such a scene is rewritten a paragraph at a time, so that
    a paragraph which depends on a fact stays apart from the rest.
    """
    prompts, cloned = Prompts(world), {original_id(e.id) for e in world.encounters if original_id(e.id) != e.id}

    def parts(passage: Passage) -> list[tuple[str, str]]:
        """Split a passage into the pieces that are rewritten separately, each with its name."""
        divided = passage.kind == "scene" and original_id(passage.part.id) in cloned
        drafts = passage.part.text.split("\n\n") if divided else [passage.part.text]
        return [(original_id(passage.name), draft) for draft in drafts]

    wanted = {part: passage for passage in reversed(passages) for part in reversed(parts(passage))}
    requests = {
        (name, draft): Request(
            [{"role": "user", "content": prompts.to_rewrite(passage, draft, note)}],
            Sampling(
                temperature=0.7, max_tokens=3 * model.count_tokens(draft) + (20 if passage.kind == "option" else 160)
            ),
            seed=derive_seed(seed, name, note),
        )
        for (name, draft), passage in reversed(wanted.items())
    }
    replies = dict(zip(requests, model.complete(requests.values()), strict=True))
    texts = {part: text for part, reply in replies.items() if reply.ok and (text := _bare(reply.text))}
    if not texts:
        why = next((reply.error for reply in replies.values() if reply.error), "its reply was empty")
        raise BranchworkError(f"The model gave no passage ({why}); try again, or with another note.")
    found = {}
    for passage in passages:
        new = [texts.get(part, part[1]) for part in parts(passage)]
        if not texts.keys().isdisjoint(parts(passage)):
            found[passage.name] = "\n\n".join(" ".join(words.split()) for words in new) if len(new) > 1 else new[0]
    return found


def _bare(reply: str) -> str:
    """Strip a model's preface, such as "Here is the rewrite:", and any quotation marks around its whole reply."""
    text = _PREFACE.sub("", reply.strip()).removeprefix("> ").strip()
    return text[1:-1] if re.fullmatch(r'["“][^"“”]+["”]', text) else text
