"""Chooses the research passages that go into a world's prompt."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import chain, zip_longest
from typing import TYPE_CHECKING

from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.client import Models
from branchwork_resources.models.language import WRITER_MODEL
from branchwork_resources.storage.tables import Tables
from branchwork_resources.storage.vectors import Vectors
from branchwork_resources.text import sentence_spans
from sweepweave_assets.research.passages import folder_key, passage_index

if TYPE_CHECKING:
    from sweepweave_assets.batch import Batch

Background = tuple[str, list[str]]
"""The text for a prompt, and the IDs of the passages in it."""

Passage = tuple[str, str]
_SHORT_PASSAGE_TOKENS = 50


def backgrounds(
    tables: Tables, models: Models, vectors: Vectors, batch_id: str, batch: "Batch"
) -> Callable[[Sequence[str]], Background]:
    """Return a function that picks the research text for a world's themes. It gives none if the batch has none."""
    if batch.research is None:
        return lambda themes: ("", [])
    key, budget, index = folder_key(batch.research.folder), batch.research.tokens, passage_index(tables, vectors)
    if not index.holds(key):
        raise BranchworkError(f"The research of {batch_id} is not indexed; materialise `research_passages` first.")
    with models.open(batch.model or models.default_name(WRITER_MODEL), batch.revision) as model:
        count_tokens = model.count_tokens  # Counting needs neither the weights nor the connection.

    @lru_cache(maxsize=4096)
    def nearest(theme: str) -> list[Passage]:
        """Return the research passages that are nearest in meaning to a theme, best first."""
        hits = index.searcher(theme, [key])(4 + budget // _SHORT_PASSAGE_TOKENS, {"batch_id": key})
        return [(hit.fields["passage_id"], hit.fields["text"]) for hit in hits]

    return lambda themes: fill([nearest(theme) for theme in themes], budget, count_tokens)


def fill(rankings: Sequence[Sequence[Passage]], budget: int, count_tokens: Callable[[str], int]) -> Background:
    """Choose passages from each theme's ranking, within a budget of tokens.

    Each theme first gets its nearest passage, cut to an equal share of the budget if need be. The themes then take
    turns for as long as whole passages fit.
    """
    chosen: dict[str, str] = {}

    def text_with(passage: str) -> str:
        """Return the background as it would read with this passage added."""
        return "\n\n".join([*chosen.values(), passage])

    offered: set[str] = set()
    for turn, candidate in enumerate(chain.from_iterable(zip_longest(*rankings))):
        if candidate is None or candidate[1] in offered:
            continue
        passage_id, text = candidate
        offered.add(text)
        if turn < len(rankings):
            share = budget * (turn + 1) // len(rankings)
            while text and count_tokens(text_with(text)) > share:
                text = _shorter(text)
        elif count_tokens(text_with(text)) > budget:
            break
        if text:
            chosen[passage_id] = text
    return "\n\n".join(chosen.values()), list(chosen)


def _shorter(text: str) -> str:
    """Shorten a text by its last sentence, or else its last word, or else a few characters."""
    sentence = sentence_spans(text)[-1][0]
    return text[: sentence or (text.rfind(" ") if " " in text else -4)].rstrip()
