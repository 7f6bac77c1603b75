"""Scoring a group of replies with one copy of their prompt.

Prompts are several times longer than replies, so a group that repeats its prompt spends most of an update on it.
Here a group is one row, the prompt and then each reply, under a mask that hides the replies from one another.
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence

PROMPT, PADDING = -1, -2


@dataclass(frozen=True)
class Packed:
    """`inputs` go to a model with TRL's fused head. `owner` is, at each place, the reply that it belongs to."""

    inputs: dict[str, torch.Tensor]
    owner: torch.Tensor
    replies: int
    width: int

    def unpack(self, values: torch.Tensor) -> torch.Tensor:
        """A value for each packed place, as a padded row for each reply."""
        rows = pad_sequence([values[self.owner == reply] for reply in range(self.replies)], batch_first=True)
        return torch.nn.functional.pad(rows, (0, self.width - rows.shape[1]))


def can_pack(config: Any) -> bool:
    """Whether a mask of our own says all that the model's layers need to know."""
    full = set(getattr(config, "layer_types", None) or ()) <= {"full_attention"}
    return full and not getattr(config, "sliding_window", None) and config._attn_implementation == "sdpa"


def pack(tokens: torch.Tensor, mask: torch.Tensor, width: int) -> Packed:
    """`tokens` are prompts padded on the left, followed by replies padded on the right to `width`."""
    groups: defaultdict[tuple[int, ...], dict[int, list[int]]] = defaultdict(dict)
    for index, (row, kept) in enumerate(zip(tokens.cpu(), mask.bool().cpu(), strict=True)):
        groups[tuple(row[:-width][kept[:-width]].tolist())][index] = row[-width:][kept[-width:]].tolist()
    rows = pad_sequence([_row(*group) for group in groups.items()], batch_first=True, padding_value=PADDING)
    ids, positions, labels, owner = rows.to(tokens.device).unbind(dim=2)
    visible = (owner[:, None, :] == PROMPT) | (owner[:, None, :] == owner[:, :, None])
    inputs = {
        "input_ids": ids.clamp(min=0),
        "position_ids": positions.clamp(min=0),
        "shift_labels": labels.masked_fill(owner < 0, -100),
        "attention_mask": visible.tril()[:, None],
    }
    return Packed(inputs, owner, len(tokens), width)


def _row(prompt: tuple[int, ...], replies: dict[int, list[int]]) -> torch.Tensor:
    """Each place's token, position, next token and owner. Every reply has its own copy of the prompt's last token."""
    places = [(token, position, 0, PROMPT) for position, token in enumerate(prompt[:-1])]
    for index, reply in replies.items():
        pairs = zip([prompt[-1], *reply], reply, strict=False)
        places += [(token, position, label, index) for position, (token, label) in enumerate(pairs, len(prompt) - 1)]
    return torch.tensor(places)
