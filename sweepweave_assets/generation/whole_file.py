"""The prompt of `json` mode, in which the model writes the whole file."""

import json
import re
from functools import cache

from branchwork_resources.models.language import Message
from sweepweave_assets.configs import Config
from sweepweave_assets.generation.drafting.compiler import compile_world
from sweepweave_assets.generation.drafting.layout import Choice, Scene
from sweepweave_assets.generation.drafting.mechanics import PLAYER, Leaning, Split, Trait
from sweepweave_assets.generation.drafting.planning import subject
from sweepweave_assets.generation.drafting.story import Character, Option, Passage, Premise, Reaction, Share
from sweepweave_assets.generation.drafting.voice import Voice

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
- Gate a few options with a visibility_script that some playthroughs meet and others do not.
- Write 2 to 5 endings. Write plain text with no markup."""


@cache
def template() -> str:
    """The compiler writes it, so it is a file that the engine loads whole."""
    axis = "Suspicious_Trusting"
    trust, regard = Trait(1, axis), Trait(1, axis, (PLAYER,))
    opening, ending = Scene("scene_1", "opening", 0, 1), Scene("ending_2", "ending", 1, 1)

    def option(number: int, change: Leaning, gate: Share | None = None) -> Option:
        opening.choices.append(choice := Choice(f"scene_1_o{number}", axis, change.sign, (ending.id,)))
        return Option(choice, "CHOICE", (Reaction(choice.reaction_id(0), "REACTION", (change,)),), gate)

    options = option(1, Leaning(trust, 1)), option(2, Leaning(regard, -1), Share(Split((trust,), (-0.2,), 0.5), 1))
    world = compile_world(
        Config(characters=2, encounters=2, spools=1, properties=(axis,), themes=(), setting=""),
        Premise("TITLE", (Character("HERO", "ROLE", "she"), Character("NAME", "", "he")), "PREMISE"),
        [Passage(opening, "TITLE", "SCENE", options), Passage(ending, "TITLE", "ENDING")],
    )
    # A date that moved would change the prompt from day to day.
    return re.sub(r'(_time":)\d+', r"\g<1>1800000000", json.dumps(world, separators=(",", ":")))


def whole_file_messages(config: Config, background: str) -> list[Message]:
    voice = Voice(config)
    task = (
        f"Write a storyworld with {config.characters} characters, {config.encounters} encounters and {config.spools} "
        f"spools. Its properties are {', '.join(config.properties)}. {voice.telling} {config.notes or ''}"
    )
    paragraphs = [background and f"Background reading:\n{background}", subject(config, voice), task.strip()]
    return [
        {"role": "system", "content": _RULES.format(template=template())},
        {"role": "user", "content": "\n\n".join(filter(None, paragraphs))},
    ]


def unfenced(reply: str) -> str:
    """What stands inside a reply's code fence, which a reply that was cut off never closes."""
    fenced = re.search(r"^```\w*\n(.*?)(?:^```|\Z)", reply, re.DOTALL | re.MULTILINE)
    return (fenced[1] if fenced else reply).strip()
