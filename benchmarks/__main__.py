"""`python -m benchmarks [NAME ...]` runs benchmarks, each in a process and a home of its own, and prints one table."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

COLUMNS = ("what", "against", "target", "measured")
_MEASURE = "import json, sys, benchmarks.{} as it; json.dump(it.measure(), open(sys.argv[1], 'w'))"


def _rows(name: str) -> list[dict]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        result = Path(folder, "rows.json")
        environment = os.environ | {"BRANCHWORK_HOME": f"{folder}/home", "DAGSTER_HOME": f"{folder}/dagster"}
        environment.pop("BRANCHWORK_TABLES_URI", None)
        environment.pop("BRANCHWORK_MILVUS_URI", None)
        command = [sys.executable, "-c", _MEASURE.format(name), str(result)]
        if subprocess.run(command, env=environment, stdout=sys.stderr).returncode:
            sys.exit(f"The benchmark {name} failed.")
        return json.loads(result.read_text())


def main(chosen: list[str]) -> None:
    names = sorted(p.stem for p in Path(__file__).parent.glob("*.py") if "\ndef measure(" in p.read_text("utf-8"))
    if unknown := set(chosen) - set(names):
        sys.exit(f"There is no benchmark {unknown.pop()}; choose from {', '.join(names)}.")
    print(f"| {' | '.join(column.capitalize() for column in COLUMNS)} |\n{'|---' * len(COLUMNS)}|", flush=True)
    for name in chosen or names:
        for row in _rows(name):
            print(f"| {' | '.join(str(row.get(column) or '') for column in COLUMNS)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
