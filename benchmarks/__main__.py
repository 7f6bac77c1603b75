"""`python -m benchmarks [NAME ...]` runs benchmarks, each in a process and a home of its own, and prints one table."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COLUMNS = ("what", "against", "target", "measured")
_MEASURE = "import json, sys, benchmarks.{} as it; json.dump(it.measure(), open(sys.argv[1], 'w'))"


def _rows(name: str) -> list[dict] | None:
    """None if the benchmark failed."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        result = Path(folder, "rows.json")
        environment = os.environ | {"BRANCHWORK_HOME": f"{folder}/home", "DAGSTER_HOME": f"{folder}/dagster"}
        environment.pop("BRANCHWORK_TABLES_URI", None)
        environment.pop("BRANCHWORK_MILVUS_URI", None)
        command = [sys.executable, "-c", _MEASURE.format(name), str(result)]
        began = time.monotonic()
        failed = subprocess.run(command, env=environment, stdout=sys.stderr).returncode
        print(f"{name} {'failed after' if failed else 'took'} {time.monotonic() - began:.0f} s", file=sys.stderr)
        return None if failed else json.loads(result.read_text())


def main(chosen: list[str]) -> None:
    names = sorted(p.stem for p in Path(__file__).parent.glob("*.py") if "\ndef measure(" in p.read_text("utf-8"))
    if unknown := set(chosen) - set(names):
        sys.exit(f"There is no benchmark {unknown.pop()}; choose from {', '.join(names)}.")
    print(f"| {' | '.join(column.capitalize() for column in COLUMNS)} |\n{'|---' * len(COLUMNS)}|", flush=True)
    failed = []
    for name in chosen or names:
        if (rows := _rows(name)) is None:
            failed.append(name)
        for row in rows or ():
            print(f"| {' | '.join(str(row.get(column) or '') for column in COLUMNS)} |", flush=True)
    if failed:
        sys.exit(f"These benchmarks failed: {', '.join(failed)}.")


if __name__ == "__main__":
    main(sys.argv[1:])
