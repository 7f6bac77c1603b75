"""The steps that plan a story: its premise, and then its plot as a list of events or as a graph."""

import json
import random

from branchwork_resources.models.language.pattern import one_of, optional, sequence
from sweepweave_assets.configs import Config, Member
from sweepweave_assets.story import prose
from sweepweave_assets.story.arcs import arc_of
from sweepweave_assets.story.graph import FEWEST_FACTS, MOST_FACTS, MOST_VARIANTS, Graph
from sweepweave_assets.story.layout import count_endings
from sweepweave_assets.story.model import PLAYER, Character, Story
from sweepweave_assets.story.step import Line, Step, chat, instruction, labelled
from sweepweave_assets.story.voice import Voice

PREMISE, OUTLINE, GRAPH = "premise", "outline", "graph"
LINE_TOKENS = 100
GRAPH_TOKENS = 600
"""The most tokens that the reply with a graph may use for each of its scenes."""
_INITIALS = "ABCDFGHJKLNOPRSTVW"
_JOB = {"first": "My job", "second": "Your job", "third": "Hero's job"}
_PRONOUN = one_of("he", "she", "they")

_GRAPH_TASK = """\
Plan this story as a graph of exactly {encounters} scenes, of which {endings} are endings. The first scene is the \
opening. A player should make about {choices} choices.

- The plot is a chain of cause and effect. Plant the clue early, and pay off the secret before the last choice. Each \
dilemma comes from the plot, and each option has a price. What the player risks or gives up must matter in the ending.
- List from {fewest} to {most} facts, each with a short `id` and a `statement` such as "You took the check". All are \
false at the start. Reactions set them, and nothing makes them false again, so word each as something that has happened.
- A condition is a list of fact IDs that must all be true. "not ID" stands for a fact that must be false.
- A scene's `event` must make sense on every path into it. Each of its `variants` (at most {variants}) is the \
condition of one extra paragraph, shown before a scene's text or after an ending's, which \
will be written later. Give an ending a variant for each fact that a player \
would expect it to settle.
- A person, thing or deed that only one branch shows is unknown to the other players. After the branches rejoin, use \
it only under a fact that this branch sets, or introduce it afresh.
- A scene has 2 to 4 options, of which at least one `needs` nothing. An ending has none.
- The first of an option's reactions whose `when` holds is used, and the last has an empty `when`. `next` is the ID of \
a scene further down the list.
- A reaction's `outcome` must fit every player who can get it. If it sets a fact that may be true already, or needs \
someone whom a fact may have removed, put a reaction with a `when` for that case before it.
- Branches rejoin, and keep their consequences through facts. Every fact must change a later option, reaction, scene \
or ending, and at least {fewest} of them must be set before the last choice. An ending follows from the last choice \
and the facts.

Keep each `event`, `deed` and `outcome` to a sentence or two{language}. Reply with JSON alone, by this schema:
{schema}"""


def cast_of(config: Config) -> list[Character]:
    """Return the cast, with whatever the batch says of each character and the rest left empty."""
    members = config.cast or [Member("", "")] * config.characters
    roles = (", ".join(filter(None, [member.role, member.description])).rstrip(".") for member in members)
    return [Character(member.name, member.pronoun, role) for member, role in zip(members, roles, strict=True)]


def premise_step(story: Story, voice: Voice) -> Step:
    """Return the request for a story's cast, trouble, threat, secret, clue and title."""
    config = story.config
    # A model left to itself gives every story the same few names.
    initials = random.Random(config.seed).sample(_INITIALS, config.characters)
    lines: list[Line] = []
    last: list[Line] = []
    for place, (given, character) in enumerate(zip(cast_of(config), story.cast, strict=True)):
        who = given.name or ("Hero's first name" if place == PLAYER else f"Person {place}")
        role = _JOB[voice.person] if place == PLAYER else f"Who {who} is" if given.name else f"Who {place}"
        asked = [
            Line(f"{who} ({initials[place]})", prose.NAME, character, "name", prose.as_name),
            Line(f"Pronoun of {who}" if given.name else f"Pronoun {place or 0}", _PRONOUN, character, "pronoun", str),
            Line(role + voice.reminder, prose.note(1) if place else prose.ROLE, character, "role", prose.as_role),
        ]
        for line in (line for line in asked if not getattr(given, line.attribute)):
            # Named any sooner, the player would turn the whole plan to the third person.
            late = place == PLAYER and voice.person != "third" and line.attribute != "role"
            (last if late else lines).append(line)
    arc = arc_of(config)
    secret, clue = labelled("Secret", arc.secret if arc else ""), labelled("Clue", arc.clue if arc else "")
    lines += [
        Line(f"Trouble (naming no culprit){voice.reminder}", prose.note(2), story, "trouble", prose.as_sentence),
        Line(
            f"Threat{voice.reminder}",
            voice.starting(["Unless", "If"], prose.note(1)),
            story,
            "stakes",
            prose.as_sentence,
        ),
        Line(secret + voice.reminder, prose.note(2), story, "secret", prose.as_sentence),
        Line(clue + voice.reminder, prose.note(1) if story.roomy else prose.SHORT_CLAUSE, story, "clue", prose.as_role),
        *last,
        Line(f"Title{voice.reminder}", prose.TITLE, story, "title", prose.as_title),
    ]
    hero = voice.hero("")
    task = (
        f"{'Plan this' if voice.authored else 'Invent a'} story{voice.in_language}. Its people belong to its place and "
        f"time, and are close to {hero}. The trouble is one concrete event that has just happened, and none of "
        f"them is dead or missing. The threat is what {hero} will lose, and by when. The secret belongs to one of the "
        "others, and the clue is a small object, in a few words that do not say where it is. "
        f"A name starts with the letter in parentheses{', unless the premise gives one' * voice.authored}."
        + " A job takes a few words." * story.roomy
        + ' Say "you" and "your", never "we" or "our".' * (voice.person == "second" and voice.language == "en")
    )
    paragraphs = [
        story.background and f"Background reading:\n{story.background}",
        subject(config, voice),
        f"{instruction(config, PREMISE, task)} {voice.last_words}".strip(),
    ]
    return Step(PREMISE, story, chat(config, voice, "premise", paragraphs), lines, LINE_TOKENS * len(lines))


def subject(config: Config, voice: Voice) -> str:
    """Return the lines of a prompt that give the config's genre, setting, themes, premise, outline and cast."""
    cast = (", ".join(filter(None, [m.name, m.pronoun, m.role, m.description])) for m in config.cast)
    lines = {
        "Genre": voice.genre,
        "Setting": config.setting,
        "Themes": " and ".join(config.themes),
        "Premise": config.premise,
        "Outline": " / ".join(config.outline),
        "Cast, the hero first": "; ".join(cast),
    }
    return "\n".join(f"{name}: {value}" for name, value in lines.items() if value)


def synopsis(story: Story, voice: Voice) -> str:
    """Return what a player knows from the start, with which every later prompt of a story begins."""
    config, (hero, *others) = story.config, story.cast
    # An author's own words may call the player by name, and then the model must know who that is.
    named = (
        story.roomy or voice.person == "third" or hero.name in f"{config.premise} {config.outline} {config.cast[1:]}"
    )
    lines = [
        voice.genre and f"Genre: {voice.genre}",
        config.setting and f"Setting: {config.setting}",
        config.premise and f"Premise: {config.premise}",
        f"{voice.hero_is} {f'{hero.name} ({hero.pronoun}), ' * named}{hero.role}.",
        *(f"{other.name} ({other.pronoun}): {other.role}." for other in others),
        f"Trouble: {story.trouble} {story.stakes}",
    ]
    return "\n".join(filter(None, lines))


def _whole_premise(story: Story, voice: Voice, clue: bool = True) -> str:
    """Return the story's synopsis with its secret and, unless `clue` is off, its clue."""
    return f"{synopsis(story, voice)}\nSecret: {story.secret}" + f"\nClue: {story.clue}" * clue


def outline_step(story: Story, voice: Voice) -> Step:
    """Return the request for the events of the plot, which every player meets whatever they choose."""
    config, hero = story.config, voice.hero(story.cast[PLAYER].name)
    task = [
        f"List the plot{voice.in_language} as {len(story.events)} events, one short sentence each.",
        f"Each happens in a new place, because of the one before. Never say what {hero} will do or answer,",
        "and give away nothing of the secret.",
        *(f"Event {n} tells this: {prose.as_sentence(e.beat)}" for n, e in enumerate(story.events, 1) if e.beat),
    ]
    lines = []
    for number, event in enumerate(story.events, 1):
        # Left to itself, a small model tells what the player does, which is then wrong for half of the players.
        held = event.lead and not story.roomy
        pattern = sequence(event.lead, optional(","), " ", prose.note(2)) if held else prose.note(2)
        label = labelled(f"Event {number}", event.cue) + voice.reminder
        lines.append(Line(label, pattern, event, tidy=prose.as_sentence))
    asked = f"{instruction(config, OUTLINE, ' '.join(task))} {voice.last_words}".strip()
    # An arc places the clue itself. A writer that knew of it would use it after the player may have destroyed it.
    messages = chat(config, voice, "outline", [_whole_premise(story, voice, clue=not arc_of(config)), asked])
    return Step(OUTLINE, story, messages, lines, LINE_TOKENS * len(lines))


def graph_step(story: Story, voice: Voice) -> Step:
    """Return the request that has a strong writer plan the scenes, the facts and their links as JSON."""
    config, schema, endings = story.config, Graph.model_json_schema(), count_endings(story.config)
    task = _GRAPH_TASK.format(
        encounters=config.encounters,
        endings=endings,
        choices=round(0.8 * (config.encounters - endings)),
        fewest=FEWEST_FACTS,
        most=MOST_FACTS,
        variants=MOST_VARIANTS,
        language=voice.in_language and f",{voice.in_language}",
        schema=json.dumps(schema, separators=(",", ":")),
    )
    paragraphs = [_whole_premise(story, voice), instruction(config, OUTLINE, task)]
    return Step(GRAPH, story, chat(config, voice, "outline", paragraphs), (), GRAPH_TOKENS * config.encounters, schema)
