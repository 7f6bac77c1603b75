"""Scoring several texts with one copy of what they start with.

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
"""Tokens, and at each the next one where that is to be scored, or NO_LOSS."""


@dataclass(frozen=True)
class Packed:
    """`inputs` go to a model with TRL's fused head. `owner` has the number of the text at each scored place."""

    inputs: dict[str, torch.Tensor]
    owner: torch.Tensor

    def unpack(self, values: torch.Tensor, texts: int, width: int) -> torch.Tensor:
        """A value for each packed place, as a padded row for each text."""
        rows = pad_sequence([values[self.owner == text] for text in range(texts)], batch_first=True)
        return torch.nn.functional.pad(rows, (0, width - rows.shape[1]))


def can_pack(config: Any) -> bool:
    """Whether a mask of our own says all that the model's layers need to know."""
    full = set(getattr(config, "layer_types", None) or ()) <= {"full_attention"}
    return full and not getattr(config, "sliding_window", None) and config._attn_implementation == "sdpa"


def pack_groups(tokens: torch.Tensor, mask: torch.Tensor, width: int) -> Packed:
    """A row for each prompt. `tokens` are prompts padded on the left, then replies padded on the right to `width`."""
    groups: defaultdict[tuple[int, ...], dict[int, Text]] = defaultdict(dict)
    for index, (row, kept) in enumerate(zip(tokens.cpu(), mask.bool().cpu(), strict=True)):
        prompt, reply = row[:-width][kept[:-width]].tolist(), row[-width:][kept[-width:]].tolist()
        groups[tuple(prompt)][index] = (prompt + reply)[:-1], [NO_LOSS] * (len(prompt) - 1) + reply
    return pack([Tree(texts) for texts in groups.values()], tokens.device)


class Tree:
    """`places` has each one's token, position, label and owner, and `paths` the places of each text."""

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
