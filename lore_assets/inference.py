"""The entailment model, which Lore shares with the storyworld reader."""

from collections.abc import Sequence

from branchwork_resources.models import entailment


def entailments(pairs: Sequence[tuple[str, str]]) -> list[entailment.Inference]:
    return entailment.infer(pairs, entailment.CAREFUL, quick=True)
