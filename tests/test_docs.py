"""What the manual shows exists: its commands parse, its batch files load, and its links and settings lead somewhere."""

import importlib
import re
import shlex
from pathlib import Path
from typing import get_args

import click
import pytest
import yaml

from branchwork.cli import main
from branchwork_resources.batches.files import Spec, parse_spec
from branchwork_resources.compute.cluster import Cluster
from branchwork_resources.settings import EnvironmentSettings
from psychohistory_assets.batch import ForecastBatches
from scripts import command_reference
from sweepweave_assets.batch import Batch
from sweepweave_assets.campaigns.campaign import Campaign
from tests.tools.clients import tables

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@every_page
def test_commands_parse(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    for words in (shlex.split(line, comments=True)[1:] for line in lines if line.startswith("branchwork ")):
        command = main
        while isinstance(command, click.Group):
            command = command.get_command(click.Context(command), words.pop(0))
        _, spare, _ = command.make_parser(click.Context(command)).parse_args(words)
        assert not spare


@every_page
def test_batch_files_load(page, tmp_path):
    (tmp_path / "ideas.csv").write_text("".join(blocks(page, "csv")))
    for data in map(yaml.safe_load, blocks(page, "yaml")):
        data = data["ops"]["batch_definition"]["config"] if "ops" in data else data
        spec = Campaign if "target" in data else ForecastBatches(tables).spec if page.stem == "psychohistory" else Batch
        assert parse_spec(spec, data, source=page.name, folder=tmp_path).model_fields_set == data.keys()


@every_page
def test_links_lead_to_files_and_headings(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_settings_in_the_manual_are_those_in_the_code():
    for package in ("branchwork", "sweepweave_assets", "psychohistory_assets", "lore_assets", "resources"):
        for file in (ROOT / package).rglob("*.py"):
            if "(EnvironmentSettings)" in file.read_text():
                module = ".".join(file.relative_to(ROOT).with_suffix("").parts)
                importlib.import_module(module.removeprefix("resources."))
    real = {
        (group.model_config["env_prefix"] + name).upper()
        for group in EnvironmentSettings.__subclasses__()
        for name in group.model_fields
    }
    manual = "".join(page.read_text() for page in PAGES)
    assert set(re.findall(r"BRANCHWORK_[A-Z_]+", manual)) <= real
    assert {
        name for name in real if name not in manual and f"`{name.removeprefix('BRANCHWORK_')}`" not in manual
    } == set()


def keys_of(spec):
    for name, field in spec.model_fields.items():
        yield name
        for kind in (field.annotation, *get_args(field.annotation)):
            if isinstance(kind, type) and issubclass(kind, Spec):
                yield from keys_of(kind)


@pytest.mark.parametrize("spec", [Batch, ForecastBatches.spec, Campaign, Cluster], ids=lambda spec: spec.__module__)
def test_every_key_of_a_file_is_in_a_reference_table(spec):
    rows = "\n".join(line for page in PAGES for line in page.read_text().splitlines() if line.startswith("|"))
    assert set(keys_of(spec)) - set(re.findall(r"[`.](\w+)(?=[`.:])", rows)) == set()


def test_the_table_of_batch_keys_is_complete():
    table = (ROOT / "docs" / "batches-and-settings.md").read_text().partition("## Reruns")[0]
    assert Batch.model_fields.keys() - set(re.findall(r"`(\w+)[`.]", table)) == set()


def test_the_reference_of_commands_is_current():
    assert (ROOT / "docs" / "commands.md").read_text() == command_reference.page(), "run scripts/command_reference.py"
