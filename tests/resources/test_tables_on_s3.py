import pytest
from deltalake import DeltaTable

from branchwork_resources.errors import BranchworkError
from branchwork_resources.storage.log import open_log
from tests.tools import table_writers
from tests.tools.clients import tables
from tests.tools.stores import s3
from tests.tools.table_writers import RACED

pytestmark = pytest.mark.services


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with s3(tmp_path_factory.mktemp("s3")) as settings:
        yield settings


@pytest.fixture(autouse=True)
def bucket(server, monkeypatch, tmp_path):
    for name, value in (server | {"BRANCHWORK_TABLES_URI": f"s3://bucket/{tmp_path.name}"}).items():
        monkeypatch.setenv(name, value)


def test_rows_are_stored_in_the_bucket_and_not_in_the_home(home):
    assert tables[RACED].batches() == []
    tables[RACED].replace("a", [{"writer": 1, "number": 2}])
    tables[RACED].replace("b", [{"writer": 3, "number": 4}])
    tables[RACED].replace("b", [])
    assert (
        list(tables[RACED].rows("a"))
        == tables[RACED].scan().collect().to_dicts()
        == [{"batch_id": "a", "writer": 1, "number": 2}]
    )
    assert not (home / "tables").exists()
    tables[RACED].replace("c", [{"writer": 5, "number": 6}])
    assert tables[RACED].scan().collect().rows() == [("a", 1, 2), ("c", 5, 6)]
    tables[RACED].erase("a")
    assert tables[RACED].batches() == ["c"]


def test_writers_that_share_no_lock_lose_nothing(tmp_path):
    table_writers.race([tmp_path / name for name in "abcd"], rounds=2)
    table_writers.assert_nothing_lost(4, rounds=2)
    # Every write that changes rows is a commit of its own, so none took the place of another in the log.
    operations = [commit["operation"] for commit in DeltaTable(tables[RACED].uri).history()]
    assert operations.count("WRITE") == 4 * 2 * (1 + table_writers.APPENDS) + 4


def test_a_wrong_key_is_an_error_and_not_an_empty_table(monkeypatch):
    tables[RACED].replace("a", [{"writer": 1, "number": 2}])
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "not-the-secret")
    open_log.cache_clear()
    with pytest.raises(BranchworkError, match=r"Cannot read the table s3://bucket/.*SignatureDoesNotMatch") as raised:
        tables[RACED].count("a")
    assert "not-the-secret" not in str(raised.value)
