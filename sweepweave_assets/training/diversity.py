"""How much each evaluated writer repeats itself from world to world."""

from collections import Counter, defaultdict

from branchwork_resources.storage.tables import Tables
from sweepweave_assets.corpus.habits import SAMPLE, WorldFeatures, count_habits, features_of
from sweepweave_assets.scoring.stories import world_in
from sweepweave_assets.training.comparison import Figures, compare
from sweepweave_assets.training.tables import EVALUATIONS


def diversity(tables: Tables, batch_id: str) -> dict[str, Figures]:
    """Measure each writer's commonest opening of a reaction, that opening's share, and how alike its worlds are."""
    samples: defaultdict[str, dict[str, WorldFeatures]] = defaultdict(dict)
    for row in tables[EVALUATIONS].rows(batch_id, ["writer", "config_id", "status", "world"]):
        if row["status"] == "ok" and len(samples[row["writer"]]) < SAMPLE and (world := world_in(row["world"])):
            samples[row["writer"]][row["config_id"]] = features_of(world)
    found = {}
    for writer, by_config in samples.items():
        reactions = [features for one in by_config.values() for features in one.reactions]
        if counts := Counter(words for features in reactions for kind, words in features if kind == "openings"):
            opening = min(counts, key=lambda words: (-counts[words], words))
            found[writer] = {
                "commonest_opening": opening,
                "opening_share": round(counts[opening] / len(reactions), 3),
                "likeness": count_habits(one for _, one in sorted(by_config.items())).likeness,
            }
    return found


def compare_with_diversity(tables: Tables, batch_id: str, threshold: float) -> dict[str, Figures]:
    """Return each evaluated writer's figures from `compare`, together with those from `diversity`."""
    found = diversity(tables, batch_id)
    return {writer: figures | found.get(writer, {}) for writer, figures in compare(tables, batch_id, threshold).items()}
