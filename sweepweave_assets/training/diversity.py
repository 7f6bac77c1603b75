"""How much each evaluated writer repeats itself from world to world."""

from collections import Counter, defaultdict
from typing import Any

from branchwork_resources import text
from branchwork_resources.storage.tables import Tables
from sweepweave_assets.corpus.habits import SAMPLE, Manner, count_habits, manner
from sweepweave_assets.scoring.passages import plain
from sweepweave_assets.scoring.stories import world_in
from sweepweave_assets.training.tables import EVALUATIONS


def diversity(tables: Tables, batch_id: str) -> dict[str, dict[str, Any]]:
    """By writer: the two words that open most of its reactions, their share, and the `likeness` of its worlds."""
    openings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    manners: defaultdict[str, dict[str, Manner]] = defaultdict(dict)
    for row in tables[EVALUATIONS].rows(batch_id, ["writer", "config_id", "status", "world"]):
        writer = row["writer"]
        if row["status"] == "ok" and len(manners[writer]) < SAMPLE and (world := world_in(row["world"])):
            manners[writer][row["config_id"]] = manner(world)
            openings[writer].update(filter(None, (" ".join(text.words(plain(r.text))[:2]) for r in world.reactions)))
    found = {}
    for writer, counts in openings.items():
        if counts:
            opening = min(counts, key=lambda words: (-counts[words], words))
            found[writer] = {
                "commonest_opening": opening,
                "opening_share": round(counts[opening] / counts.total(), 3),
                "likeness": count_habits(one for _, one in sorted(manners[writer].items())).likeness,
            }
    return found


def with_diversity(tables: Tables, batch_id: str, comparison: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    found = diversity(tables, batch_id)
    return {writer: figures | found.get(writer, {}) for writer, figures in comparison.items()}
