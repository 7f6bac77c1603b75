import json

from tests.ferry import FERRY, ferry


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
