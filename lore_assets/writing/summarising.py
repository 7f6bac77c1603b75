"""Summarising a story ten lines at a time."""

from collections import defaultdict
from collections.abc import Iterator

import sqlalchemy as sa

from branchwork_resources.models.language import LanguageModel
from branchwork_resources.progress import Progress
from lore_assets import prose
from lore_assets.asking import ModelSource, Question, ask_each, context_length
from lore_assets.errors import ModelUnavailable
from lore_assets.roles import EXTRACTOR, Task, without_preamble
from lore_assets.store import lines, summaries
from lore_assets.store.database import Database
from lore_assets.store.lines import Line

SENTENCES = 3
PART_TOKENS = 3000

SUMMARISE = Task(
    EXTRACTOR,
    "Summarise the passage of a story in two or three sentences. Say who does what, by name, and add nothing.",
)


def summarise(database: Database, source: ModelSource, story_id: str) -> int:
    """Summarise each block of lines that is new or has changed, and return how many summaries were stored."""
    with database.lock(f"summaries.{story_id}"):
        with database.read() as db:
            starts = summaries.missing(db, story_id)
        if not starts:
            return 0
        model, stored, empty = source(), 0, []
        progress = Progress(f"{story_id}: summaries", len(starts))
        written: defaultdict[int, dict[int, str]] = defaultdict(dict)
        for (block, part, parts), reply in ask_each(model, _questions(database, model, story_id, starts)):
            start = summaries.block_start(block[0].line_number)
            written[start][part] = prose.whole_sentences(without_preamble(reply.text), SENTENCES)
            if len(written[start]) == parts:
                texts = [text for _, text in sorted(written.pop(start).items())]
                if all(texts):
                    stored += _store(database, block, " ".join(texts))
                else:
                    empty.append(start)
                progress.advance()
        if empty:
            raise ModelUnavailable(f"The model wrote an empty summary of the lines from {min(empty)}; try again.")
        return stored


def _block(db: sa.Connection, story_id: str, start: int) -> list[Line]:
    return lines.of_story(db, story_id, after=start - 1, through=start + summaries.BLOCK_LINES - 1)


def _questions(
    database: Database, model: LanguageModel, story_id: str, starts: list[int]
) -> Iterator[tuple[tuple[list[Line], int, int], Question]]:
    """A block too long for one request is summarised in parts."""
    limit = min(PART_TOKENS, context_length(model) // 2)
    for start in starts:
        with database.read() as db:
            block = _block(db, story_id, start)
        parts = prose.split("\n".join(line.line_text for line in block), limit, model.count_tokens) if block else []
        for number, part in enumerate(parts):
            request = SUMMARISE.request(f"Passage:\n{part}\n\nSummarise the passage.")
            yield (block, number, len(parts)), Question(request, lambda text: len(prose.sentences(text)) > SENTENCES)


def _store(database: Database, block: list[Line], text: str) -> bool:
    """A summary of lines that changed while the model wrote is let go, and the block stays due."""
    story_id, start = block[0].story_id, summaries.block_start(block[0].line_number)
    with database.write() as db:
        current = [line.embedding_id for line in _block(db, story_id, start)]
        if keep := current == [line.embedding_id for line in block]:
            summaries.add(db, story_id, start, block[-1].line_number, text)
    return keep
