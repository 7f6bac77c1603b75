"""How fast worlds are read and rehearsed. Times are the best of several, in CPU seconds on one core."""

import time
from collections.abc import Callable
from pathlib import Path

from sweepweave_assets.storyworld import parse_world, read_world, rehearse, schema_problems

_ROOT = Path(__file__).parents[1]
REAL_WORLD = _ROOT.parent / "shared" / "sweepweave" / "community" / "gaza_doctor.json"
COMMUNITY_RATE = 2850  # playthroughs a second, as recorded for the GPTStoryworld script on one 2.6 GHz Xeon core
RUNS = 10_000


def _best(work: Callable[[], object], repeats: int = 5) -> float:
    times = []
    for _ in range(repeats):
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return min(times)


def _against_the_community() -> dict:
    row = {
        "what": f"Rehearsal of gaza_doctor.json, {RUNS:,} playthroughs",
        "against": f"the community's script, recorded at {COMMUNITY_RATE:,} a second",
        "target": "20x",
    }
    if not REAL_WORLD.exists():
        return row | {"measured": "not run: the file is not beside the checkout"}
    world = read_world(REAL_WORLD)
    rate = RUNS / _best(lambda: rehearse(world, RUNS))
    return row | {"measured": f"{rate:,.0f} a second, {rate / COMMUNITY_RATE:.0f}x"}


def _whole_check() -> dict:
    paths = sorted((_ROOT / "tests" / "fixtures" / "conformance").glob("random_0[0-9].json"))
    texts = [path.read_text(encoding="utf-8") for path in paths]

    def check() -> None:
        for text in texts:
            world = parse_world(text)
            schema_problems(world.document)
            rehearse(world, 256)

    size = sum(map(len, texts)) / len(texts) / 1000
    return {
        "what": f"Read, diagnose, schema-check and rehearse 256 times a conformance world of {size:.0f} kB",
        "measured": f"{_best(check) / len(texts) * 1000:.0f} ms",
        "against": "-",
        "target": "-",
    }


def measure() -> list[dict]:
    return [_against_the_community(), _whole_check()]
