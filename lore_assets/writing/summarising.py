"""Summarise a story about ten lines at a time."""

from collections import defaultdict
from collections.abc import Iterator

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
            blocks = summaries.missing(db, story_id)
        if not blocks:
            return 0
        model, stored, empty = source(), 0, []
        progress = Progress(f"{story_id}: summaries", len(blocks))
        written: defaultdict[int, dict[int, str]] = defaultdict(dict)
        for (block, part, parts), reply in ask_each(model, _questions(database, model, story_id, blocks)):
            first = block[0]
            written[first.id][part] = prose.whole_sentences(without_preamble(reply.text), SENTENCES)
            if len(written[first.id]) == parts:
                texts = [text for _, text in sorted(written.pop(first.id).items())]
                if all(texts):
                    stored += _store(database, block, " ".join(texts))
                else:
                    empty.append(first.line_number)
                progress.advance()
        if empty:
            raise ModelUnavailable(f"The model wrote an empty summary of the lines from {min(empty)}; try again.")
        return stored


def _questions(
    database: Database, model: LanguageModel, story_id: str, blocks: list[list[int]]
) -> Iterator[tuple[tuple[list[Line], int, int], Question]]:
    """Yield a question for each block, or several for a block that is too long for one request."""
    limit = min(PART_TOKENS, context_length(model) // 2)
    for line_ids in blocks:
        with database.read() as db:
            block = lines.existing(db, story_id, line_ids)
        parts = prose.split("\n".join(line.line_text for line in block), limit, model.count_tokens) if block else []
        for number, part in enumerate(parts):
            request = SUMMARISE.request(f"Passage:\n{part}\n\nSummarise the passage.")
            yield (block, number, len(parts)), Question(request, lambda text: len(prose.sentences(text)) > SENTENCES)


def _store(database: Database, block: list[Line], text: str) -> bool:
    """Store a summary, unless its lines were changed or parted while the model wrote. They then stay due."""
    story_id = block[0].story_id
    with database.write() as db:
        now = [
            line.embedding_id
            for first in lines.existing(db, story_id, [block[0].id])
            for line in lines.following(db, story_id, first.line_number - 1, len(block))
        ]
        if keep := now == [line.embedding_id for line in block]:
            summaries.add(db, story_id, [line.id for line in block], text)
    return keep
