"""The prompt of `json` mode, in which the model writes the whole file."""

import json
import re
from functools import cache

from branchwork_resources.models.language import Message
from sweepweave_assets.configs import Config
from sweepweave_assets.story import Story, compile_story
from sweepweave_assets.story.model import Character, Fact, Option, Reaction, Scene
from sweepweave_assets.story.planning import subject
from sweepweave_assets.story.voice import Voice

_RULES = """\
You write interactive storyworlds as SweepWeave 0.1.9 JSON. Reply with one JSON object and nothing else.
Follow this template's keys and script elements exactly, and replace every text in capitals with your own prose.

{template}

- Play starts at the one encounter whose acceptability_script is true. An encounter with no options is an ending.
- Give other encounters 2 or 3 options, and each option 1 to 3 reactions. The most desirable reaction happens.
- A consequence_id is the id of the next encounter. Every encounter must be reachable, and no path may loop.
- Values lie between -1 and 1, and count up towards their second word. \
Every reaction changes one, with Nudge or Blend. A property that starts with p holds \
what a character thinks of another.
- A property whose id starts with fact_ is 0 until a reaction sets it. Its name says what is then true.
- Gate a few options on facts or values, so that some playthroughs can take them and others cannot.
- Write 2 to 5 endings. Write plain text with no markup."""


@cache
def template() -> str:
    """Return a tiny example world as JSON, for the model to follow. The compiler writes it, so it is valid."""

    def scene(number: int, *options: tuple[dict[str, bool], list[str]]) -> Scene:
        """Make one scene of the example. Each option is the facts that it needs and those that it sets."""
        name, then = f"scene_{number}", "scene_2" if number == 1 else "ending_3"
        made = [
            Option(
                f"{name}_o{n}", [Reaction(f"{name}_o{n}_r1", [then], sets=sets, text="REACTION")], needs, text="CHOICE"
            )
            for n, (needs, sets) in enumerate(options, 1)
        ]
        made[0].shows = "trusting"
        return Scene(name, options=made, title=f"TITLE {number}", text="SCENE", present=[1])

    story = Story(
        Config(2, 3, 1, properties=("Suspicious_Trusting",), themes=(), setting="", premise="PREMISE"),
        acts=["Act 1"],
        written_at=1_800_000_000,
        title="TITLE",
        cast=[Character("HERO", "she"), Character("NAME", "he")],
        facts={"key": Fact("key", "YOU HOLD THE KEY")},
        scenes=[
            scene(1, ({}, []), ({}, ["key"])),
            scene(2, ({"key": True}, []), ({}, [])),
            Scene("ending_3", title="TITLE 3", text="ENDING"),
        ],
    )
    story.scenes[1].options[0].shows = ""
    story.set_levels()
    return json.dumps(compile_story(story), separators=(",", ":"))


def whole_file_messages(config: Config, background: str, rules: str = "") -> list[Message]:
    """Return the chat that asks a model to write a config's whole world as one JSON file."""
    voice = Voice(config, rules)
    task = (
        f"Write a storyworld with {config.characters} characters, {config.encounters} encounters and {config.spools} "
        f"spools. Its properties are {', '.join(config.properties)}. {voice.telling} {voice.house_rules}"
    )
    paragraphs = [background and f"Background reading:\n{background}", subject(config, voice), task.strip()]
    return [
        {"role": "system", "content": _RULES.format(template=template())},
        {"role": "user", "content": "\n\n".join(filter(None, paragraphs))},
    ]


def unfenced(reply: str) -> str:
    """Return what is inside a reply's code fence, if it has one. A reply that was cut off never closes it."""
    fenced = re.search(r"^```\w*\n(.*?)(?:^```|\Z)", reply, re.DOTALL | re.MULTILINE)
    return (fenced[1] if fenced else reply).strip()
