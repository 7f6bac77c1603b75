"""Real processes that write to one table at the same moment."""

import os
import subprocess
import sys

import polars as pl

from branchwork_resources.storage.tables import Table
from tests.tools.clients import tables
from tests.tools.programs import ROOT

RACED = Table("tests/raced", {"writer": pl.Int64, "number": pl.Int64})
MIGRATED = Table(
    RACED.name,
    {"writer": pl.Int64, "number": pl.String},
    format_version=2,
    migrations={2: lambda rows: rows.with_columns(number=pl.format("{}!", "number"))},
)
ROWS, APPENDS = 300, 7


def killed_while_migrating():
    """The exit status of a process that dies with every file of its migration written and none committed."""
    program = """
import os
from branchwork_resources.storage.log import Log
from tests.tools.table_writers import MIGRATED, tables
Log.commit_migration = lambda *_: os.kill(os.getpid(), 9)
tables[MIGRATED].batches()
"""
    return subprocess.run([sys.executable, "-c", program], cwd=ROOT).returncode


def race(homes, rounds):
    """A writer for each home replaces, in each round, a batch of its own and a batch that they all write.

    It also adds rows, one at a time, to a batch that they all share.
    """
    writers = [
        subprocess.Popen(
            [sys.executable, "-m", "tests.tools.table_writers", str(number), str(rounds)],
            env=os.environ | {"BRANCHWORK_HOME": str(home)},
            cwd=ROOT,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        for number, home in enumerate(homes)
    ]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.close()
    assert [writer.wait(300) for writer in writers] == [0] * len(writers)


def assert_nothing_lost(writers, rounds):
    for number in range(writers):
        assert [row["writer"] for row in tables[RACED].rows(f"own-{number}")] == [number] * ROWS
    for turn in range(rounds):
        contested = tables[RACED].scan(f"contested-{turn}").collect()
        assert (contested.height, contested["writer"].n_unique()) == (ROWS, 1)
    appended = tables[RACED].scan("shared").select("writer", "number").collect().rows()
    assert sorted(appended) == [(writer, number) for writer in range(writers) for number in range(rounds * APPENDS)]


if __name__ == "__main__":
    writer, rounds = map(int, sys.argv[1:])
    print("ready", flush=True)
    sys.stdin.read()
    for turn in range(rounds):
        for batch_id in (f"contested-{turn}", f"own-{writer}"):
            tables[RACED].replace(batch_id, ({"writer": writer, "number": number} for number in range(ROWS)))
        for number in range(turn * APPENDS, (turn + 1) * APPENDS):
            tables[RACED].upsert("shared", [{"writer": writer, "number": number}], key=("writer", "number"))
    assert len(list(tables[RACED].rows(f"own-{writer}"))) == ROWS
