"""Packing several texts into one row, so that the model computes their common prefix only once.

Prompts are several times longer than replies, and those of a group or of neighbouring steps are mostly the same. Here
such texts are one row, laid out as a tree, under a mask that shows each token only those of its own text.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence

NO_LOSS = -100

Text = tuple[Sequence[int], Sequence[int]]
"""A text's tokens, and for each the token that follows it if that is to be scored, or else NO_LOSS."""


@dataclass(frozen=True)
class Packed:
    """Packed texts. `inputs` go to a model with TRL's fused head, and `owner` says whose each scored position is."""

    inputs: dict[str, torch.Tensor]
    owner: torch.Tensor

    def unpack(self, values: torch.Tensor, texts: int, width: int) -> torch.Tensor:
        """Split one value for each packed position into a padded row for each text."""
        rows = pad_sequence([values[self.owner == text] for text in range(texts)], batch_first=True)
        return torch.nn.functional.pad(rows, (0, width - rows.shape[1]))


def can_pack(config: Any) -> bool:
    """Return whether a model's texts can be packed, which needs full SDPA attention in every layer."""
    full = set(getattr(config, "layer_types", None) or ()) <= {"full_attention"}
    return full and not getattr(config, "sliding_window", None) and config._attn_implementation == "sdpa"


def pack_groups(tokens: torch.Tensor, mask: torch.Tensor, width: int) -> Packed:
    """Pack a GRPO batch so that the replies to one prompt share one row and one copy of that prompt.

    Each row of `tokens` is a prompt padded on the left, and then a reply padded on the right to `width`.
    """
    groups: defaultdict[tuple[int, ...], dict[int, Text]] = defaultdict(dict)
    for index, (row, kept) in enumerate(zip(tokens.cpu(), mask.bool().cpu(), strict=True)):
        prompt, reply = row[:-width][kept[:-width]].tolist(), row[-width:][kept[-width:]].tolist()
        groups[tuple(prompt)][index] = (prompt + reply)[:-1], [NO_LOSS] * (len(prompt) - 1) + reply
    return pack([Tree(texts) for texts in groups.values()], tokens.device)


class Tree:
    """Several texts with their common prefixes stored once.

    `places` has the token, position, label and owner of each node, and `paths` has the nodes of each text.
    """

    def __init__(self, texts: Mapping[int, Text]) -> None:
        self.places: list[tuple[int, int, int, int]] = []
        self.paths: list[list[int]] = []
        shared: dict[tuple[int, int], int] = {}
        for owner, (tokens, labels) in texts.items():
            path = [-1]
            for position, (token, label) in enumerate(zip(tokens, labels, strict=True)):
                new = len(self.places)
                path.append(shared.setdefault((path[-1], token), new) if label == NO_LOSS else new)
                if path[-1] == new:
                    self.places.append((token, position, label, NO_LOSS if label == NO_LOSS else owner))
            self.paths.append(path[1:])


def pack(trees: Sequence[Tree], device: torch.device | None = None) -> Packed:
    """Build the model's inputs with one row for each tree, and a mask that shows each token only its own text."""
    rows = pad_sequence([torch.tensor(tree.places) for tree in trees], batch_first=True, padding_value=NO_LOSS)
    ids, positions, labels, owner = rows.to(device).unbind(dim=2)
    visible = torch.eye(rows.shape[1], dtype=torch.bool, device=device).repeat(len(trees), 1, 1)
    for own, tree in zip(visible, trees, strict=True):
        for path in (torch.tensor(path, device=device) for path in tree.paths):
            own[path[:, None], path] = True
    inputs = {
        "input_ids": ids.clamp(min=0),
        "position_ids": positions.clamp(min=0),
        "shift_labels": labels,
        "attention_mask": visible.tril()[:, None],
    }
    return Packed(inputs, owner)
