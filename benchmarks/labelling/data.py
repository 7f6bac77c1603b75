"""The stored worlds and their model-made labels."""

import json
import lzma
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

FILE = Path(__file__).with_name("worlds.jsonl.xz")


@dataclass
class LabelledWorld:
    """A world and its labels.

    `labels` maps a passage's ID to its `label`, and for a broken one to its `kind` and `reason`. Of several
    passages with the same text, only the first has a label. `part` is `tuning` or `test`.
    """

    name: str
    writer: str
    part: str
    text: str
    labels: dict[str, dict[str, Any]] = field(default_factory=dict)
    play_again: int | None = None

    def share(self, label: str) -> float:
        """Return the share of the passages that have this label."""
        return sum(item["label"] == label for item in self.labels.values()) / len(self.labels)


def load(path: Path = FILE) -> list[LabelledWorld]:
    """Read a set of labelled worlds."""
    with lzma.open(path, "rt", encoding="utf-8") as file:
        return [LabelledWorld(**json.loads(line)) for line in file]


def save(worlds: Iterable[LabelledWorld], path: Path = FILE) -> None:
    """Replace a set's worlds with these."""
    lines = [json.dumps(asdict(world), ensure_ascii=False) + "\n" for world in worlds]
    path.write_bytes(lzma.compress("".join(lines).encode()))
