import json

from tests.ferry import FERRY, ferry
from tests.tools.judges import last_passage, lenient


def test_each_file_gets_a_line_and_a_bad_one_stops_no_other(cli, tmp_path):
    (tmp_path / "broken.json").write_text('{\n "encounters": oops}')
    (tmp_path / "saved.JSON").write_bytes(b"\xef\xbb\xbf" + FERRY.read_bytes().replace(b"\n", b"\r\n"))
    missing, broken, saved, clean = cli("score", tmp_path / "no.json", tmp_path, FERRY, "--json", ok=False).lines
    assert "No such file" in missing["problems"][0] and not missing["accepted"]
    assert broken["score"] == 0 and "line 2, column 16" in broken["problems"][0]
    assert clean["accepted"] and saved | {"file": str(FERRY)} == clean
    assert {"file", "score", "components", "accepted", "problems"} <= set(clean)


def test_a_rejection_is_explained_and_is_no_failure_of_the_command(cli, tmp_path):
    path = tmp_path / "old.json"
    path.write_text(json.dumps(ferry() | {"sweepweave_version": "9"}))
    output = cli("score", tmp_path).stdout
    assert "rejected (does not load whole)" in output and "sweepweave_version" in output


def test_passages_are_scored_by_id_and_the_audience_decides(cli, judge_server):
    def judge(chat):
        passage, question = last_passage(chat)
        return {"Yes": 1} if "The river has risen" in passage and "cruelty" in question else lenient(chat)

    judge_server.judge = judge
    [general] = cli("score", FERRY, "--json").lines
    assert general["accepted"] and len(general["passages"]) == 17 and 0 < general["passages"]["dock"] < 1
    [children] = cli("score", FERRY, "--audience", "Children", "--json").lines
    assert not children["accepted"] and children["passages"]["dock"] == 0
    assert [(flaw["passage"], flaw["kind"]) for flaw in children["flaws"]] == [("dock", "mature_theme")]


def test_two_files_are_compared_and_an_empty_rule_is_refused(cli):
    assert "prefers neither" in cli("score", FERRY, "--against", FERRY).stdout
    assert "1,000 characters" in cli("score", FERRY, "--forbid", " ", ok=False).output
