import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import psutil
import pytest
from pymilvus.grpc_gen import common_pb2

from branchwork_resources.errors import BranchworkError, TransientError
from branchwork_resources.storage.vectors import Collection, Contains, stop_server
from branchwork_resources.storage.vectors.connection import call
from branchwork_resources.storage.vectors.lite import read_address, server_address
from tests.tools.clients import vectors

NOTES = Collection(vectors, "notes", 4, {"story": 100, "text": 50}, version="1")

WRITER = """
import sys
from branchwork_resources.storage.vectors import Collection, Vectors
notes = Collection(Vectors(), "notes", 4, {"story": 100, "text": 50}, version="1")
for n in range(20):
    notes.upsert([{"id": f"{sys.argv[1]}-{n}", "story": sys.argv[1], "text": "", "embedding": [n, 0.0, 0.0, 0.0]}])
    assert notes.search([n, 0, 0, 0], 1, {"story": sys.argv[1]})[0].id == f"{sys.argv[1]}-{n}"
"""


def note(id, x, story="a", text=""):
    return {"id": id, "story": story, "text": text, "embedding": np.array([x, 0, 0, 0], dtype=np.float32)}


def nearest(x, limit=10, **where):
    return [hit.id for hit in NOTES.search([x, 0, 0, 0], limit, where)]


def has_gone(pid):
    deadline = time.monotonic() + 30
    while psutil.pid_exists(pid) and time.monotonic() < deadline:
        time.sleep(0.05)
    return not psutil.pid_exists(pid)


@pytest.fixture(autouse=True)
def no_server_left(home):
    yield
    stop_server(home / "vectors")


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    yield folder
    stop_server(folder)


@pytest.fixture
def by_uri(running, monkeypatch):
    """One server for the module, which is no part of the home and is reached by the settings."""
    address = server_address(running)
    monkeypatch.setenv("BRANCHWORK_MILVUS_URI", address.uri)
    monkeypatch.setenv("BRANCHWORK_MILVUS_TOKEN", address.token)
    NOTES.drop()


def test_rows_are_written_replaced_found_and_deleted(by_uri, home):
    assert nearest(0) == [] and NOTES.ids() == set() and NOTES.stored_versions() == {}
    NOTES.upsert([note("one", 1), note("two", 2, text="é" * 50), note("three", 3, story="b7")])
    NOTES.upsert([note("one", 9)])
    [hit] = NOTES.search([0, 0, 0, 0], 1)
    assert (hit.id, hit.distance, hit.fields) == ("two", 4, {"story": "a", "text": "é" * 50})
    assert nearest(0, story="a", text=None) == ["two", "one"]
    assert nearest(0, story=["b7", "c"]) == nearest(0, story=Contains("7")) == ["three"]
    assert nearest(0, story=[]) == []
    NOTES.delete(["two", "never there"])
    NOTES.delete_where({"story": "b7"})
    assert NOTES.ids() == {"one"}
    assert not (home / "vectors").exists()


def test_text_in_a_filter_stays_text(by_uri):
    texts = ['a" or story != "', "a' or story != '", "a\\", "a\\n", "a\nb\r\t", "%", "\x00\x08", "{story}", "雪🙂", ""]
    NOTES.upsert(note(f"{text}!", 1, story=text) for text in texts)
    for text in texts:
        assert nearest(0, story=text) == [f"{text}!"]
    NOTES.delete(f"{text}!" for text in texts[:-1])
    assert NOTES.ids() == {"!"}


def test_versions_are_never_mixed(by_uri):
    NOTES.upsert([note("old", 1)])
    generation, newer = NOTES.prepare(), replace(NOTES, version="2")
    with pytest.raises(BranchworkError, match="other settings"):
        newer.search([0, 0, 0, 0], 1)
    assert newer.stored_versions() == {generation: NOTES}
    newer.upsert([note("new", 1)])
    assert newer.ids() == {"new"} and newer.prepare() != generation


def test_a_collection_is_made_on_a_server_that_reports_a_missing_one_with_code_0(by_uri, monkeypatch):
    stub = call(vectors.settings, lambda connection: connection.client._handler._stub)
    describe = stub.DescribeCollection

    def as_milvus_2_6_does(*arguments, **options):
        reply = describe(*arguments, **options)
        if reply.status.code:
            reply.status.code, reply.status.error_code = 0, common_pb2.CollectionNotExists
        return reply

    monkeypatch.setattr(stub, "DescribeCollection", as_milvus_2_6_does)
    NOTES.upsert([note("one", 1)])
    assert nearest(0) == ["one"]


def test_the_few_rows_that_pass_a_filter_are_found_however_far_off(by_uri, running):
    NOTES.upsert(note(str(n), n, story="b" if n % 1000 else "a") for n in range(6000))
    call(vectors.settings, lambda connection: connection.client.flush(NOTES.name))
    while not list(running.rglob("*.idx")):
        time.sleep(0.05)
    assert nearest(0, story="a") == [str(n) for n in range(0, 6000, 1000)]


def test_a_copy_of_a_home_never_reaches_the_originals_server(home, tmp_path, monkeypatch):
    NOTES.upsert([note("one", 1)])
    copy = shutil.copytree(home, tmp_path / "copy")
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("BRANCHWORK_HOME", str(copy))
        try:
            assert nearest(0) == ["one"]
            NOTES.delete(["one"])
        finally:
            vectors.stop_server()
    assert nearest(0) == ["one"]


def test_threads_share_a_collection(by_uri):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: (NOTES.upsert([note(str(n), n)]), nearest(n)), range(64)))
    assert NOTES.ids() == {str(n) for n in range(64)}


def test_a_wrong_token_is_refused(by_uri, monkeypatch):
    monkeypatch.setenv("BRANCHWORK_MILVUS_TOKEN", "guess")
    with pytest.raises(TransientError, match="BRANCHWORK_MILVUS_TOKEN"):
        nearest(0)


def test_an_outage_is_transient(monkeypatch):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        monkeypatch.setenv("BRANCHWORK_MILVUS_URI", f"http://me:secret@127.0.0.1:{unanswered.getsockname()[1]}")
        assert not vectors.healthy()
        with pytest.raises(TransientError, match=r"Milvus at 127\.0\.0\.1:\d+ does not answer"):
            NOTES.upsert([note("one", 1)])


def test_processes_share_one_server_that_outlives_them_and_ends_with_its_home(home):
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, name]) for name in "abc"]
    assert [writer.wait(120) for writer in writers] == [0, 0, 0]
    server = psutil.Process(read_address(vectors.lite_folder).pid)
    assert len(NOTES.ids()) == 60 and vectors.healthy()
    listening = {found.laddr.ip for found in server.net_connections() if found.status == psutil.CONN_LISTEN}
    assert listening and listening <= {"127.0.0.1", "::ffff:127.0.0.1"}
    assert (vectors.lite_folder / "address.json").stat().st_mode & 0o077 == 0
    shutil.rmtree(home)
    deadline = time.monotonic() + 30
    while server.is_running() and server.status() != psutil.STATUS_ZOMBIE:
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert not home.exists()


def test_a_client_carries_on_after_its_server_is_killed_or_leaves_when_idle(monkeypatch):
    NOTES.upsert([note("one", 1)])
    NOTES.settle()
    while not (half_written := list(vectors.lite_folder.rglob("*.idx"))):
        time.sleep(0.05)
    os.kill(read_address(vectors.lite_folder).pid, signal.SIGKILL)
    half_written[0].write_bytes(b"")
    monkeypatch.setenv("BRANCHWORK_MILVUS_IDLE_SECONDS", "1")
    NOTES.upsert([note("two", 2)])
    assert has_gone(read_address(vectors.lite_folder).pid)
    assert nearest(0) == ["one", "two"]
