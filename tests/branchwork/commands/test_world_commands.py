"""`play`, `rehearse` and `repair`."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from sweepweave_assets.configs import ConfigSpace
from sweepweave_assets.story import Draft
from tests.tools import engine_check
from tests.tools.faulty_worlds import FAULTS
from tests.tools.form_server import fill_draft
from tests.tools.world_builder import assign, compare, encounter, option, reaction, read, template, text, world

CONFORMANCE = Path(__file__).parents[2] / "fixtures" / "conformance"


@pytest.fixture
def saved(tmp_path):
    def save(document):
        (tmp_path / "world.json").write_text(json.dumps(document))
        return tmp_path / "world.json"

    return save


@pytest.fixture
def ferry(saved):
    pay = option("pay", reaction("nod", assign(0.75), to="shore"))
    dock = encounter("dock", option("hidden", visible=False), option("barred", performable=False), pay)
    dock["text_script"] = text("Gulls.\x1b[2J [[Wait|continue]] A bell.")
    return saved(world(dock, encounter("shore")))


def test_play_replays_choices_as_json(cli):
    run = json.loads((CONFORMANCE / "tie_order.runs.json").read_text())[0]
    assert cli("play", CONFORMANCE / "tie_order.json", "--choices", "0,0,0,0", "--json").lines == [run]


def test_play_names_the_end_of_an_axis_that_a_choice_moves_towards(cli, saved):
    [config] = ConfigSpace(encounters=5, properties=2, axes=["Kind_Cruel", "Honest_Deceitful"]).draw(1, 0, "b")
    files = (saved(fill_draft(Draft(config), seed).compile()) for seed in range(8))
    played = (cli("play", file, "--choices", choice, input="").stdout for file in files for choice in "01")
    shown = " ".join(" ".join(played).split())
    moved = set(re.findall(r": (\w+) \+0\.00 to \+0\.20", shown))
    assert moved == {"kind", "cruel", "honest", "deceitful"}
    assert " to -0." not in shown


def test_play_in_the_terminal(cli, ferry):
    shown = cli("play", ferry, input="7\nwhat\n1\n").stdout
    for words in (
        "Try barred. (closed)",
        "1. Try pay.",
        "Then nod.",
        "Ada: x +0.50 to +0.75",
        "The end.",
        "--choices 2",
    ):
        assert words in shown
    for words in ("hidden", "\x1b", "continue"):
        assert words not in shown
    assert "You leave" in cli("play", ferry, input="").stdout
    assert "The end." in cli("play", ferry, "--choices", "2").stdout


@pytest.mark.parametrize(
    ("choices", "words"),
    [("1", "choose one of 2"), ("-1", "choose one of 2"), ("2,0", "over after 1"), ("a", "whole numbers")],
)
def test_play_refuses_a_choice_that_cannot_be_made(cli, ferry, choices, words):
    assert words in cli("play", ferry, "--choices", choices, "--json", ok=False).stderr


def test_rehearse_reports_the_balance_of_a_world(cli, saved):
    path = saved(template(35))
    result = cli("rehearse", path, "--runs", 4000, "--json")
    [report] = result.lines
    assert (report["runs"], report["mean_choices"], report["lockouts"]) == (4000, 2, {})
    assert report["endings"] == pytest.approx({"shore": 0.75, "secret": 0.25}, abs=0.03)
    assert "as its author meant it" in result.stderr
    shown = cli("rehearse", saved(template(5))).stdout
    for words in ("shore  (too dominant)", "secret  (never reached)", "option whisper  (never open)"):
        assert words in shown


def test_a_scene_that_only_links_lead_to_is_not_shown_as_a_shut_gate(cli, saved):
    cellar = encounter("cellar", acceptable=compare("GT", read("x"), 0.9))
    path = saved(world(encounter("door", option("descend", to="cellar")), cellar))
    [report] = cli("rehearse", path, "--json").lines
    assert any(gate["open"] == 0 for gate in report["gates"]) and not report["never_reached"]
    assert "never open" not in cli("rehearse", path).stdout


def test_repair_writes_a_copy_and_says_what_changed(cli, saved, tmp_path):
    path, out = saved(template(35)), tmp_path / "new" / "out.json"
    [report] = cli("repair", path, "-o", out, "--json").lines
    assert (report["same_path"], report["runs"], report["approximations"]) == (1000, 1000, [])
    assert engine_check.problems(json.loads(out.read_text())) == []
    assert "ramp" in cli("repair", saved(FAULTS["If Then"][0]), "-o", out).stdout


def test_repair_never_overwrites_its_input(cli, ferry, tmp_path):
    before = ferry.read_bytes()
    (tmp_path / "soft.json").symlink_to(ferry)
    (tmp_path / "hard.json").hardlink_to(ferry)
    for name in (ferry.name, "soft.json", "hard.json", f"absent/../{ferry.name}"):
        assert "another path" in cli("repair", ferry, "-o", tmp_path / name, ok=False).stderr
    assert ferry.read_bytes() == before


def test_commands_for_one_world_file_import_nothing_heavy(ferry, tmp_path):
    program = (
        "import sys; from branchwork.cli import main\n"
        "for words in (['play', '--json'], ['rehearse'], ['repair', '-o', sys.argv[2]], ['view']):\n"
        "    main([*words, sys.argv[1]], standalone_mode=False)\n"
        "assert not {'dagster', 'polars', 'torch', 'pyarrow'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, ferry, tmp_path / "out.json"], check=True, capture_output=True)
