"""Measure the event matcher's precision and recall, with the default judge.

The pairs are model-written and model-labelled. Those of `fresh.jsonl` were not used in tuning, and the others were.
`python -m benchmarks.forecast_matching NAME ...` measures other files of the folder.
"""

import json
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from branchwork_resources.models.client import Models
from psychohistory_assets.scoring.matching.matcher import Matcher, Pair

PAIRS = Path(__file__).with_name("forecasting") / "pairs"


def _measured(matcher: Matcher, name: str) -> dict:
    rows = [json.loads(line) for line in (PAIRS / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()]
    kinds = matcher.match([Pair(row["actual"], row["predicted"]) for row in rows])
    every = Counter(row["kind"] for row in rows)
    matched = Counter(row["kind"] for row, kind in zip(rows, kinds, strict=True) if kind)
    precision, recall = matched["paraphrase"] / max(matched.total(), 1), matched["paraphrase"] / every["paraphrase"]
    counts = ", ".join(f"{matched[kind]}/{count} {kind}" for kind, count in every.items())
    return {
        "what": f"Event matching on the {len(rows)} pairs of {name}.jsonl",
        "measured": f"precision {precision:.2f}, recall {recall:.2f}; matched {counts}",
        "against": "-",
        "target": "precision 0.9, recall 0.75",
    }


def measure(names: Sequence[str] = ("fresh",)) -> list[dict]:
    with Matcher(Models()) as matcher:
        return [_measured(matcher, name) for name in names]


if __name__ == "__main__":
    for row in measure(sys.argv[1:] or ["fresh"]):
        print(json.dumps(row))
