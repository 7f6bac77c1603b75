"""The token classifier that tells which words of a sentence are names, and of what."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.memo import memoized
from branchwork_resources.models.pretrained import best_device, import_transformers, loading, locate

BATCH = 16
LABELS = {"PER", "LOC"}
"""The labels that a model must know. CoNLL's `ORG` and `MISC` are used if it has them."""


class Tag(NamedTuple):
    """A word that the model takes to be part of a name."""

    start: int
    end: int
    label: str
    score: float


class _Model:
    def __init__(self, name: str) -> None:
        transformers = import_transformers()
        from branchwork_resources.models.language import int8

        folder, self.device = locate(name).folder, best_device()
        with loading():
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
            # It would print a table of the checkpoint's weights that tagging has no use for.
            verbosity = transformers.logging.get_verbosity()
            transformers.logging.set_verbosity_error()
            self.model = transformers.AutoModelForTokenClassification.from_pretrained(folder).to(self.device).eval()
            transformers.logging.set_verbosity(verbosity)
        self.labels = [label.rpartition("-")[2] for _, label in sorted(self.model.config.id2label.items())]
        if not LABELS.issubset(self.labels):
            raise BranchworkError(f"{name} does not tag PER and LOC; set BRANCHWORK_LORE_NAME_MODEL to one that does.")
        if self.device == "cpu" and int8.available():
            int8.quantise(self.model)

    def tag(self, texts: Sequence[str]) -> Iterator[list[Tag]]:
        """Yield, for each text, the words that the model takes for parts of names, with their labels."""
        import torch

        for start in range(0, len(texts), BATCH):
            inputs = self.tokenizer(
                list(texts[start : start + BATCH]), padding=True, truncation=True, max_length=512, return_tensors="pt"
            )
            with torch.inference_mode():
                chances = self.model(**inputs.to(self.device)).logits.softmax(-1).tolist()
            for encoding, rows in zip(inputs.encodings, chances, strict=True):
                # The model learnt to label the first piece of each word.
                first_pieces = dict(reversed(list(zip(encoding.word_ids, rows, strict=True))))
                first_pieces.pop(None, None)
                tags = (self._likeliest_tag(encoding.word_to_chars(word), row) for word, row in first_pieces.items())
                yield sorted(tag for tag in tags if tag.label != "O")

    def _likeliest_tag(self, span: tuple[int, int], chances: list[float]) -> Tag:
        """Return a word's likeliest label, counting the start and the inside of a name as one label."""
        totals = dict.fromkeys(self.labels, 0.0)
        for label, chance in zip(self.labels, chances, strict=True):
            totals[label] += chance
        return Tag(*span, *max(totals.items(), key=lambda total: total[1]))


@cache
def _cached_tagger(name: str) -> Callable[[Iterable[str]], dict[str, list[Tag]]]:
    """Return a function that tags the names in texts, loads its model on first use and remembers its results."""
    load = cache(lambda: _Model(name))
    return memoized(lambda texts: load().tag(texts))


@cache
def _vocabulary(name: str) -> frozenset[str]:
    """Return the set of tokens that the name model's tokenizer knows."""
    transformers, folder = import_transformers(), locate(name).folder
    with loading():
        return frozenset(transformers.AutoTokenizer.from_pretrained(folder).get_vocab())


@dataclass(frozen=True)
class NameModel:
    """A name model, which is loaded once in each process, when it is first needed."""

    name: str

    def tag(self, texts: Iterable[str]) -> dict[str, list[Tag]]:
        """Return the tagged words of each text."""
        return _cached_tagger(self.name)(sorted(texts, key=len))

    def is_common_word(self, word: str) -> bool:
        """Return whether the model's vocabulary has the word without a capital, as it has `will` and `rose`."""
        return word.lower() in _vocabulary(self.name)
