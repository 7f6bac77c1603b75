"""What the writer asks of its model, and how much its facts matter.

The figures come from replies that the default model gave for configs of the demo's size, which are kept in
`stories/demo_replies.json`. `python -m benchmarks.writing` has the model in the settings write four such worlds anew.
"""

import json
from statistics import fmean

from benchmarks._demo import REPLIES
from branchwork_resources import text
from branchwork_resources.models.client import Models
from branchwork_resources.models.language import WRITER_MODEL, Sampling
from branchwork_resources.progress import Progress
from sweepweave_assets.configs import Config, ConfigSpace
from sweepweave_assets.generation.driver import Author, Driver, Work
from sweepweave_assets.generation.modes import DraftMode
from sweepweave_assets.story import Draft, Story, compile_story
from sweepweave_assets.storyworld import rehearse, world_from
from sweepweave_assets.storyworld.balance import last_choice_predicts_ending

SPACE = ConfigSpace.model_validate({"characters": 3, "properties": 4, "encounters": 10, "spools": 3})
WORLDS = 4


def record() -> None:
    """Write the worlds, and keep each one's config, replies and token counts."""
    models, kept = Models(), []
    with models.open(models.default_name(WRITER_MODEL)) as model:
        works = (Work.of(DraftMode(config, ""), model, Sampling()) for config in SPACE.draw(WORLDS, 0, "fresh"))
        for work in Driver(Author(model), Progress("Writing worlds", WORLDS)).write(works):
            replies = work.replies()
            chosen = {name: reply for name, reply in replies.items() if work.mode.notes(name)["chosen"]}
            kept.append(
                {
                    "config": work.mode.config.to_row(),
                    "replies": {name.partition("#")[0]: reply.text for name, reply in chosen.items()},
                    "requests": len(replies),
                    "prompt_tokens": sum(reply.prompt_tokens for reply in replies.values()),
                    "decoded_tokens": sum(reply.decoded_tokens for reply in replies.values()),
                    "forced_tokens": sum(reply.forced_tokens for reply in replies.values()),
                }
            )
    REPLIES.write_text(json.dumps(kept, ensure_ascii=False, indent=1) + "\n", "utf-8")


def _prose_words(story: Story) -> int:
    """Count the words that the model wrote for a player to read, each passage once."""
    parts = [part for scene in story.scenes for part in (*scene.variants, *scene.options, *scene.reactions)]
    prose = [story.trouble, story.stakes, *(scene.prose for scene in story.scenes), *(part.text for part in parts)]
    return len(text.words(" ".join(prose)))


def _remembered(story: Story) -> tuple[int, int]:
    """Count the facts from before the climax that change something, and the scenes whose choices set them."""
    early = [scene for scene in story.scenes if not story.is_climax(scene)]
    read = set().union(*(scene.reads for scene in story.scenes))
    facts = [read.intersection(fact for reaction in scene.reactions for fact in reaction.sets) for scene in early]
    return len(set().union(*facts)), sum(map(bool, facts))


def measure() -> list[dict[str, str]]:
    worlds = json.loads(REPLIES.read_bytes())
    stories = [Draft(Config.from_row(world["config"]), replies=world["replies"]).story for world in worlds]
    files = [world_from(compile_story(story)) for story in stories]
    mean = {name: fmean(world[name] for world in worlds) for name in worlds[0] if name not in ("config", "replies")}
    words, (facts, choices) = fmean(map(_prose_words, stories)), zip(*map(_remembered, stories), strict=True)
    scene_words = fmean(len(text.words(scene.prose)) for story in stories for scene in story.scenes if scene.options)
    predicted = [last_choice_predicts_ending(file) or 0 for file in files]
    rows = [
        ("Requests for ten encounters", "15", f"{mean['requests']:.1f}"),
        (
            "Tokens for a world",
            "",
            f"{mean['decoded_tokens']:,.0f} decoded, {mean['forced_tokens']:,.0f} of them forced by the grammar; "
            f"{mean['prompt_tokens']:,.0f} of prompts",
        ),
        ("Decoded tokens for a word of prose", "1.8", f"{mean['decoded_tokens'] / words:.2f}"),
        ("Words in a scene, without its variants", "59", f"{scene_words:.0f}"),
        (
            "Facts from before the climax that change a later passage, in the world with fewest",
            "3",
            f"{min(facts)}, set by {min(choices)} choices",
        ),
        ("Choices in a playthrough, in the shortest world", "5", f"{min(rehearse(f).mean_choices for f in files):.1f}"),
        ("The last choice alone predicts the ending", "Under 70%", f"{min(predicted):.0%} to {max(predicted):.0%}"),
    ]
    return [dict(zip(("what", "target", "measured"), row, strict=True)) for row in rows]


if __name__ == "__main__":
    record()
