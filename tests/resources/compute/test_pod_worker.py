import json
from types import SimpleNamespace

from branchwork_resources import progress
from branchwork_resources.compute import pod_entry, pod_worker
from branchwork_resources.redaction import Redactor


def test_the_end_of_progress_is_always_sent_even_if_its_fractions_fall_short(monkeypatch):
    monkeypatch.setattr(pod_worker, "REPORT_EVERY_SECONDS", 3600)
    sent = []
    with progress.listening(pod_worker._ToRun(SimpleNamespace(report_custom_message=sent.append)).progress):
        world = progress.Progress("Writing worlds", 1)
        for _ in range(10):
            world.advance(0.1)
    assert world.done < 1
    assert [done for _, done, _ in sent] == [0, world.done]


def test_a_secret_that_is_a_common_word_spoils_neither_a_result_nor_a_message(monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "branchwork")
    monkeypatch.setenv("POSTGRES_PASSWORD", "dagster")
    monkeypatch.setenv("HF_TOKEN", "made-up-token")
    call = {
        "step": "sft",
        "function": "tests.tools.steps:describe",
        "clients": {},
        "arguments": {"text": "/branchwork/a"},
    }
    assert pod_worker._outcome(call)["result"]["text"] == "/branchwork/a"
    assert (
        "with ***"
        in pod_worker._outcome(call | {"function": "tests.tools.steps:fail", "arguments": {"kind": "mendable"}})[
            "error"
        ]
    )
    message = {"__dagster_pipes_version": "0.1", "method": "log", "params": {"message": "me:dagster"}}
    line = pod_entry.masked(json.dumps(message), Redactor())
    assert pod_entry.pipes_message(line) == message | {"params": {"message": "me:***"}}
