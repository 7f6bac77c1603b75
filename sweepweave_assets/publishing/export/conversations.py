"""Accepted worlds as training data, in TRL's conversational formats."""

import random
from collections.abc import Collection, Iterable, Iterator
from itertools import groupby
from operator import itemgetter

from branchwork_resources.storage.tables import Row, Tables
from sweepweave_assets.batch.reviews import standings
from sweepweave_assets.batch.tables import GENERATIONS
from sweepweave_assets.generation.drafting.example import left_out
from sweepweave_assets.generation.revision import step_of
from sweepweave_assets.storyworld import Playthrough, World, parse_world
from sweepweave_assets.storyworld.wording import readable
from sweepweave_assets.training.edits import with_edits

KINDS = ("step", "playthrough")
PLAYTHROUGHS = 4
_LONGEST = 200


def sft_rows(tables: Tables, worlds: Iterable[Row], kinds: Collection[str] = KINDS) -> Iterator[Row]:
    """Whole playthroughs of each world, and each request of the writer with the reply that was kept."""
    for batch_id, rows in groupby(worlds, itemgetter("batch_id")):
        accepted = set()
        for row in rows:
            accepted.add(row["world_id"])
            if "playthrough" in kinds:
                for messages in _playthroughs(parse_world(row["world"]), row["world_id"]):
                    yield {"messages": messages, "world_id": row["world_id"], "kind": "playthrough", "step": ""}
        if "step" in kinds:
            for world_id, step, chosen, _ in _steps(tables, batch_id, accepted):
                messages = [*left_out(chosen["messages"]), *_reply(chosen["completion"])]
                yield {"messages": messages, "world_id": world_id, "kind": "step", "step": step}


def preference_rows(tables: Tables, worlds: Iterable[Row]) -> Iterator[Row]:
    """The writer's kept candidate against each that it passed over, and a person's words against those replaced."""
    for batch_id, rows in groupby(worlds, itemgetter("batch_id")):
        accepted = {row["world_id"] for row in rows}
        for world_id, step, chosen, others in _steps(tables, batch_id, accepted):
            worse = (
                turn
                for turn in others
                if None in (turn.get("mark"), chosen.get("mark")) or turn["mark"] < chosen["mark"]
            )
            for rejected in dict.fromkeys(turn["completion"] for turn in worse):
                if rejected != chosen["completion"]:
                    prompt = left_out(chosen["messages"])
                    yield _pair(prompt, chosen["completion"], rejected, world_id, "candidate", step)
        for world_id, held in standings(tables, batch_id).items():
            for change in held.changes if world_id in accepted else ():
                if change["by_person"]:
                    prompt = [{"role": "user", "content": change["prompt"]}]
                    yield _pair(prompt, change["after"], change["before"], world_id, "edit", change["passage"])


def _reply(text: str) -> list[Row]:
    return [{"role": "assistant", "content": text}]


def _pair(prompt: list[Row], chosen: str, rejected: str, world_id: str, kind: str, step: str) -> Row:
    pair = {"prompt": prompt, "chosen": _reply(chosen), "rejected": _reply(rejected)}
    return pair | {"world_id": world_id, "kind": kind, "step": step}


def _steps(tables: Tables, batch_id: str, accepted: set[str]) -> Iterator[tuple[str, str, Row, list[Row]]]:
    """Each step's world and name, its chosen turn with any edits made in it, and its other finished ones."""
    edited = {world_id: held for world_id, held in standings(tables, batch_id).items() if held.world}
    for row in tables[GENERATIONS].rows(batch_id, ["world_id", "mode", "turns"], where=("world_id", list(accepted))):
        turns = [turn for turn in row["turns"] or () if turn["status"] == "ok"]
        chosen = {step_of(turn["step"]): turn for turn in turns if turn["chosen"] is not False}
        if held := edited.get(row["world_id"]):
            whole = {step: turn | {"completion": held.world} for step, turn in chosen.items()}
            chosen = whole if row["mode"] == "json" else with_edits(chosen, held.changes)
        for step, kept in chosen.items():
            yield row["world_id"], step, kept, [t for t in turns if t["chosen"] is False and step_of(t["step"]) == step]


def _playthroughs(world: World, seed: str) -> list[list[Row]]:
    """Different ones, each to a close. The model narrates and offers the options, and the user picks."""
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
    told = [readable(part.text) for part in (*run.reactions[-1:], run.encounter) if part]
    options = (readable(run.offers[choice].option.text) for choice in run.open_choices)
    menu = "\n".join(f"{number}. {text}" for number, text in enumerate(options, 1))
    return "\n\n".join(filter(None, [*told, menu]))
