"""Adds worlds to the labelled set. README.md in this folder describes the three steps."""

import argparse
import json
import random
import shutil
from collections import Counter
from pathlib import Path

from benchmarks.labelling.data import FILE, LabelledWorld, load, save
from benchmarks.labelling.script import Script
from sweepweave_assets.storyworld import parse_world

INSTRUCTIONS = Path(__file__).with_name("INSTRUCTIONS.md")
LABELS = ("ok", "doubtful", "broken")
CHECKS = 2
"""Worlds that are labelled already and are mixed into each job, to measure how well labellers agree."""


def add(writer: str, files: list[Path], stored: Path) -> None:
    """Store new worlds. A writer's worlds go to the test and tuning parts in turn, before anyone has read them."""
    worlds = load(stored) if stored.exists() else []
    for file in files:
        text = json.dumps(json.loads(file.read_text("utf-8")), ensure_ascii=False, separators=(",", ":"))
        if all(world.text != text for world in worlds):
            number = sum(world.writer == writer for world in worlds) + 1
            worlds.append(LabelledWorld(f"{writer}-{number}", writer, "test" if number % 2 else "tuning", text))
            print(worlds[-1].name, file)
    save(worlds, stored)


def render(job: Path, key: Path, stored: Path) -> None:
    """Write a script for each unlabelled world. The key, which names the worlds, must be kept from the labeller."""
    chance = random.Random(job.name)
    checks = chance.sample([world for world in load() if world.labels and world.part == "tuning"], CHECKS)
    chosen = [world for world in load(stored) if not world.labels] + checks
    chance.shuffle(chosen)
    (job / "labels").mkdir(parents=True)
    shutil.copy(INSTRUCTIONS, job / "README.md")
    names = {f"world-{number:02}": world for number, world in enumerate(chosen, 1)}
    for name, world in names.items():
        (job / f"{name}.md").write_text(Script(parse_world(world.text)).text + "\n", "utf-8")
    key.write_text(json.dumps({name: world.name for name, world in names.items()}), "utf-8")


def read(job: Path, key: Path, stored: Path) -> None:
    """Store a job's labels, and print each world's counts."""
    own = load(stored)
    worlds = {world.name: world for world in [*load(), *own]}
    for neutral, name in json.loads(key.read_text("utf-8")).items():
        if not (file := job / "labels" / f"{neutral}.json").exists():
            print(f"{neutral} has no labels yet.")
            continue
        world, answer = worlds[name], json.loads(file.read_text("utf-8"))
        passages = Script(parse_world(world.text)).passages
        given = {id_: item if isinstance(item, dict) else {"label": item} for id_, item in answer["passages"].items()}
        if given.keys() != passages.keys() or any(item["label"] not in LABELS for item in given.values()):
            raise SystemExit(f"{file} must give each of {', '.join(passages)} one of the labels {', '.join(LABELS)}.")
        labels = {passages[id_][0]: item for id_, item in given.items()}
        if world.labels:
            pairs = Counter((world.labels[id_]["label"], labels[id_]["label"]) for id_ in labels.keys() & world.labels)
            print(f"{name}, earlier and later labels: {dict(pairs)}")
        else:
            world.labels, world.play_again = labels, answer["play_again"]
            print(f"{name}: {dict(Counter(item['label'] for item in labels.values()))}, {world.play_again} of 10")
    save(own, stored)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.labelling")
    parser.add_argument("--stored", type=Path, default=FILE, help="Another set of worlds to label.")
    commands = parser.add_subparsers(required=True)
    for function in (add, render, read):
        command = commands.add_parser(function.__name__, help=function.__doc__)
        command.set_defaults(function=function)
        if function is add:
            command.add_argument("writer")
            command.add_argument("files", nargs="+", type=Path)
        else:
            command.add_argument("job", type=Path)
            command.add_argument("key", type=Path)
    arguments = vars(parser.parse_args())
    arguments.pop("function")(**arguments)
