"""A larger entailment model, for the few pairs on which much depends."""

from collections.abc import Sequence

from branchwork_resources.models.entailment import Inference, infer
from branchwork_resources.settings import EnvironmentSettings


class SecondOpinionSettings(EnvironmentSettings):
    second_entailment_model: str = "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli"


def second_opinion(pairs: Sequence[tuple[str, str]]) -> list[Inference]:
    return infer(pairs, SecondOpinionSettings().second_entailment_model, quick=True)
