import json

import pytest

from branchwork_resources.errors import BranchworkError
from sweepweave_assets.storyworld import parse_json, parse_world, read_world, source
from tests.tools.world_builder import assign, one_step, operator, read, text, versionless

DOCUMENT = one_step()
DOCUMENT["encounters"][0]["text_script"] = text("渡し場 — مرسى 🛶 ```json\n{}```")
TEXT = json.dumps(DOCUMENT, indent=1, ensure_ascii=False)


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + TEXT,
        TEXT.replace("\n", "\r\n"),
        f"Here is your world:\n\n```json\n{TEXT}\n```\nEnjoy!",
        f"```JSON\n{TEXT}\n```".replace("\n", "\r\n"),
        f"```\n{TEXT}\n```",
        f"```json\n{TEXT}",
        f"```json {json.dumps(DOCUMENT)}```",
        f"First:\n```text\nA plan.\n```\nThen:\n````json\n{TEXT}\n````\n",
    ],
    ids=["mark", "crlf", "reply", "crlf fence", "unlabelled", "unclosed", "one line", "second block"],
)
def test_a_file_as_people_save_it_is_the_same_world(saved, tmp_path):
    (tmp_path / "w.json").write_bytes(saved.encode())
    assert read_world(tmp_path / "w.json").document == parse_world(saved).document == DOCUMENT


@pytest.mark.parametrize(
    ("saved", "place"),
    [
        ('{\n "a": 1,\n "b": ?}', "line 3, column 7"),
        ('{"渡し場": ?}', "line 1, column 9"),
        ('Here:\n\n```json\n{\n "a": ?}\n```', "line 5, column 7"),
        ('{"a": NaN}', "line 1, column 7"),
        ('{"a": [1,\n', "line 2, column 1"),
    ],
)
def test_broken_json_gets_its_line_and_column(saved, place):
    with pytest.raises(BranchworkError, match=f"w.json is not valid JSON .*{place}"):
        parse_json(saved, "w.json")


@pytest.mark.parametrize(("saved", "words"), [(" \n", "empty"), ("42", "not a storyworld"), ("{}", "not a storyworld")])
def test_what_is_no_storyworld_is_refused(saved, words):
    with pytest.raises(BranchworkError, match=words):
        parse_world(saved)


def test_the_limit_on_nesting_is_the_stated_one():
    assert parse_json("[" * source.MAX_NESTING + "]" * source.MAX_NESTING)
    with pytest.raises(BranchworkError, match="deeper than the limit of 200"):
        parse_json("[" * 100_000)


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "w.json").open("wb") as file:
        file.truncate(source.MAX_BYTES + 1)
    with pytest.raises(BranchworkError, match="limit of 64 MiB"):
        read_world(tmp_path / "w.json")


def test_a_script_that_doubles_at_each_level_is_refused():
    gate = read()
    for _ in range(40):
        gate = operator("Equals", 0, gate, 0)
    with pytest.raises(BranchworkError, match="limit of 10,000 elements"):
        parse_world(json.dumps(versionless(one_step(assign(gate)))))


@pytest.mark.parametrize(
    ("text", "name", "kind"),
    [("The ferry waits.\n* [Board] -> END\n", "a.ink", "an ink"), ("<tw-storydata name='A'>", "a.html", "a Twine")],
)
def test_an_ink_or_twine_story_is_told_that_it_is_no_storyworld(text, name, kind):
    with pytest.raises(BranchworkError, match=f"{name} is {kind} story, not a storyworld"):
        parse_json(text, name)
