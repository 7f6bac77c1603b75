"""Finds whether one statement follows from another, using a natural language inference model."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import NamedTuple

from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.memo import memoized
from branchwork_resources.models.pretrained import best_device, loading, locate
from branchwork_resources.settings import EnvironmentSettings

SURE = 0.9

Pair = tuple[str, str]


class EntailmentSettings(EnvironmentSettings):
    entailment_model: str = "cross-encoder/nli-deberta-v3-small"


class Inference(NamedTuple):
    """The probabilities that a hypothesis follows from a premise, and that it contradicts it."""

    entailment: float
    contradiction: float


class _Model:
    def __init__(self, name: str, quick: bool) -> None:
        from sentence_transformers import CrossEncoder

        from branchwork_resources.models.language import int8

        folder, device = locate(name).folder, best_device()
        with loading():
            self.model = CrossEncoder(str(folder), device=device, model_kwargs={"dtype": "float32"})
        labels = {label.lower(): index for index, label in self.model.config.id2label.items()}
        if not labels.keys() >= set(Inference._fields):
            raise BranchworkError(f"{name} does not judge entailment; set BRANCHWORK_ENTAILMENT_MODEL to an NLI model.")
        self.columns = [labels[label] for label in Inference._fields]
        self.batch_size = 16 if device == "cpu" else 128  # On a CPU, padding costs as much as text.
        if quick and device == "cpu" and int8.available():
            int8.quantise(self.model)

    def infer(self, pairs: Sequence[Pair]) -> list[Inference]:
        """Return the chances that each hypothesis follows from its premise, and that it contradicts it."""
        # The model learnt from sentences, and is less sure of a headline that has no full stop.
        sentences = [(f"{premise.rstrip('.')}.", f"{hypothesis.rstrip('.')}.") for premise, hypothesis in pairs]
        scores = self.model.predict(sentences, batch_size=self.batch_size, apply_softmax=True, show_progress_bar=False)
        return list(map(Inference._make, scores[:, self.columns].tolist()))


@cache
def _cached_model(name: str, quick: bool) -> Callable[[Iterable[Pair]], dict[Pair, Inference]]:
    """Return a function that runs this model on pairs, loading it at first use and caching its results."""
    load = cache(lambda: _Model(name, quick))
    return memoized(lambda pairs: load().infer(pairs))


def infer(pairs: Sequence[Pair], *, quick: bool = False) -> list[Inference]:
    """Return, for each (premise, hypothesis) pair, the probabilities of entailment and of contradiction.

    The model is loaded once in each process, when first needed. `quick` runs it in eight bits on an x86 CPU.
    """
    found = _cached_model(EntailmentSettings().entailment_model, quick)(sorted(pairs))
    return [found[pair] for pair in pairs]
