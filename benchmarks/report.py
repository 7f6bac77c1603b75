"""How the report and the export grow with a batch. Each is a process of its own, timed in CPU seconds.

The worlds are compiled from random sentences over the whole range of sizes, and their scores are drawn at random.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

SIZES = (1_000, 10_000)
DRAFTS = 40
COMMANDS = {
    "Report": ["view", "large", "-o", "report.html"],
    "Parquet export": ["export", "large", "--to", "corpus.parquet"],
}


def _store(size: int) -> None:
    from sweepweave_assets.configs import ConfigSpace
    from sweepweave_assets.story import Draft
    from tests.tools.form_server import fill_draft
    from tests.tools.stored_batch import judged, store_batch

    chance = random.Random(0)
    configs = list(ConfigSpace().draw(size, 0, "large"))
    worlds = [fill_draft(Draft(config), seed).compile() for seed, config in enumerate(configs[:DRAFTS])]
    rows = [
        judged(f"World {n}", round(chance.triangular(4.4, 5.95, 5.7), 3), world=worlds[n % DRAFTS], config=config)
        for n, config in enumerate(configs)
    ]
    store_batch("large", rows)


def _cost(arguments: list[str], home: str) -> tuple[float, float]:
    """The CPU seconds and peak megabytes of a Python process."""
    options = {"cwd": home, "env": os.environ | {"BRANCHWORK_HOME": home, "BRANCHWORK_TABLES_URI": ""}}
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL, **options)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{arguments} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def measure() -> list[dict]:
    figures: dict[str, list[str]] = {what: [] for what in COMMANDS}
    for size in SIZES:
        with tempfile.TemporaryDirectory() as home:
            _cost([str(Path(__file__).resolve()), str(size)], home)
            for what, command in COMMANDS.items():
                seconds, memory = _cost(["-m", "branchwork", *command], home)
                written = Path(home, command[-1]).stat().st_size / 1e6
                figures[what].append(f"{seconds:.1f} s, {memory:.0f} MB of memory, a file of {written:.2f} MB")
    return [
        {
            "what": f"{what} of {SIZES[1]:,} worlds",
            "measured": large,
            "against": f"{SIZES[0]:,} worlds: {small}",
            "target": "time at most linear, memory under 2x",
        }
        for what, (small, large) in figures.items()
    ]


if __name__ == "__main__":
    if sys.argv[1:]:
        _store(int(sys.argv[1]))
    else:
        for measured in measure():
            print(json.dumps(measured))
