"""Turns accepted worlds into training data, in TRL's conversational formats."""

import random
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from operator import itemgetter

from branchwork_resources.storage.tables import Row, Tables
from sweepweave_assets.batch.reviews import review_states
from sweepweave_assets.batch.tables import GENERATIONS
from sweepweave_assets.story.example import left_out
from sweepweave_assets.storyworld import Playthrough, World, parse_world
from sweepweave_assets.storyworld.wording import readable
from sweepweave_assets.training.lessons import Lesson, Lessons

KINDS = ("step", "playthrough")
PLAYTHROUGHS = 4
_LONGEST = 200


def sft_rows(tables: Tables, worlds: Iterable[Row], kinds: Collection[str] = KINDS) -> Iterator[Row]:
    """Yield chats for fine-tuning: playthroughs of each world, and each step's prompt with the reply that was kept."""
    lessons = Lessons()
    for batch_id, rows in groupby(worlds, itemgetter("batch_id")):
        accepted = set()
        for row in rows:
            accepted.add(row["world_id"])
            if "playthrough" in kinds:
                for messages in _playthroughs(parse_world(row["world"]), row["world_id"]):
                    yield {"messages": messages, "world_id": row["world_id"], "kind": "playthrough", "step": ""}
        if "step" in kinds:
            for world_id, lesson in _lessons(tables, batch_id, accepted, lessons):
                messages = [*map(dict, lesson.messages), *_reply(lesson.reply)]
                yield {"messages": messages, "world_id": world_id, "kind": "step", "step": lesson.id}
    lessons.report()


def preference_rows(tables: Tables, worlds: Iterable[Row]) -> Iterator[Row]:
    """Yield pairs of a chosen and a rejected reply, from the writer's rewrites and from people's edits."""
    for batch_id, rows in groupby(worlds, itemgetter("batch_id")):
        accepted = {row["world_id"] for row in rows}
        for world_id, lesson in _lessons(tables, batch_id, accepted, Lessons()):
            chosen = lesson.chosen
            others = [turn for turn in lesson.turns if turn["status"] == "ok" and lesson.as_asked]
            worse = (t for t in others if None in (t["mark"], chosen["mark"]) or t["mark"] < chosen["mark"])
            for rejected in dict.fromkeys(turn["completion"] for turn in worse):
                if rejected != chosen["completion"]:
                    # Later tries were also told the flaws of the first, which a trained writer will not be.
                    prompt = left_out(lesson.turns[0]["messages"])
                    yield _pair(prompt, chosen["completion"], rejected, world_id, "candidate", lesson.id)
        for world_id, review in review_states(tables, batch_id).items():
            for change in review.changes if world_id in accepted else ():
                if change["by_person"]:
                    prompt = [{"role": "user", "content": change["prompt"]}]
                    yield _pair(prompt, change["after"], change["before"], world_id, "edit", change["passage"])


def _reply(text: str) -> list[Row]:
    """Wrap a text as a chat of one assistant message."""
    return [{"role": "assistant", "content": text}]


def _pair(prompt: list[Row], chosen: str, rejected: str, world_id: str, kind: str, step: str) -> Row:
    """Build one row of preference data."""
    pair = {"prompt": prompt, "chosen": _reply(chosen), "rejected": _reply(rejected)}
    return pair | {"world_id": world_id, "kind": kind, "step": step}


def _lessons(tables: Tables, batch_id: str, accepted: set[str], lessons: Lessons) -> Iterator[tuple[str, Lesson]]:
    """Yield each writing step of these worlds, with its world's ID.

    A world written as a whole file is one step, and an imported world has none.
    """
    reviewed, columns = review_states(tables, batch_id), ["world_id", "mode", "story", "turns"]
    for row in tables[GENERATIONS].rows(batch_id, columns, where=("world_id", list(accepted))):
        review = reviewed.get(row["world_id"])
        if row["mode"] == "json" and review and review.world:
            found = [replace(lesson, reply=review.world) for lesson in lessons.of(row, None)]
        else:
            found = lessons.of(row, review)
        yield from ((row["world_id"], lesson) for lesson in found)


def _playthroughs(world: World, seed: str) -> list[list[Row]]:
    """Play a world at random, and return a few different playthroughs as chats.

    The assistant narrates and offers options, and the user picks one.
    """
    chance, found = random.Random(seed), dict[tuple[int, ...], list[Row]]()
    for _ in range(4 * PLAYTHROUGHS):
        run = Playthrough(world)
        opening = f"Tell the interactive story “{world.title}”, and stop at each choice. {readable(world.about)}"
        messages = [{"role": "user", "content": opening.strip()}, *_reply(_narration(run))]
        while not run.end and len(run.choices) < _LONGEST:
            choice = chance.choice(run.open_choices)
            messages.append({"role": "user", "content": readable(run.offers[choice].option.text)})
            run.choose(choice)
            messages += _reply(_narration(run))
        if run.encounters and run.end in ("no_options", "the_end"):
            found[tuple(run.choices)] = messages
        if len(found) == PLAYTHROUGHS:
            break
    return list(found.values())


def _narration(run: Playthrough) -> str:
    """Return what a player sees now: the last reaction, the scene and its numbered options."""
    told = [readable(part.text) for part in (*run.reactions[-1:], run.encounter) if part]
    options = (readable(run.offers[choice].option.text) for choice in run.open_choices)
    menu = "\n".join(f"{number}. {text}" for number, text in enumerate(options, 1))
    return "\n\n".join(filter(None, [*told, menu]))
