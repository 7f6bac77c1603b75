"""Suggest what comes next. A suggestion is stored nowhere until the writer accepts it."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass

from branchwork_resources.models.language import LanguageModel, Reply
from lore_assets import prose
from lore_assets.asking import Question, context_length, refusal
from lore_assets.errors import TooLong
from lore_assets.roles import SUGGESTER, Task, without_preamble
from lore_assets.search.index import StoryIndex
from lore_assets.settings import LoreSettings
from lore_assets.writing.context import Context, Excerpt, choose_context

SENTENCES = 3
PREAMBLE_WORDS = 12
DRAFT_CHARACTERS = 1000
FRAME_TOKENS = 80
"""Room for the chat template and the headings between excerpts."""

_SO_FAR, _FOLLOWING = "The story so far", "A later passage, which will come right after your sentences"

SUGGEST = Task(
    SUGGESTER,
    "You are a novelist's co-writer. Write the next one to three sentences of the story, in its own voice and tense, "
    "true to its lore. Reply with the new sentences only.",
)


@dataclass(frozen=True)
class PreparedSuggestion:
    """All that the model is given for one suggestion."""

    context: Context
    budget: int
    question: Question


def prepare(
    index: StoryIndex,
    settings: LoreSettings,
    model: LanguageModel,
    story_id: str,
    wish: str,
    draft: str = "",
    after_line_id: int | None = None,
) -> PreparedSuggestion:
    """Prepare a suggestion that follows a line, or the end of the story, and carries on from the writer's `draft`."""
    wish, draft = wish.strip(), draft.strip()[-DRAFT_CHARACTERS:]
    reserved = SUGGESTER.max_tokens + FRAME_TOKENS + model.count_tokens(SUGGEST.instructions + wish + draft)
    budget = min(settings.context_tokens(model), context_length(model) - reserved)
    if budget <= 0:
        raise TooLong(f"The prompt does not fit the model's context of {context_length(model):,} tokens; shorten it.")
    context = choose_context(index, story_id, f"{wish} {draft}".strip(), after_line_id, budget, model.count_tokens)
    if draft:
        context.excerpts.append(Excerpt(draft, "story_line", "recent", model.count_tokens(draft)))
    request = SUGGEST.request(_prompt(context.excerpts, wish), seed=secrets.randbits(31))
    question = Question(request, lambda text: len(prose.sentences(without_preamble(text))) > SENTENCES)
    return PreparedSuggestion(context, budget + model.count_tokens(draft), question)


class PreambleFilter:
    """Passes a suggestion on as it is written, holding its first words back until they prove to be no preamble."""

    def __init__(self, tell: Callable[[str], object]) -> None:
        self._tell, self._heard, self._told = tell, "", 0

    def __call__(self, piece: str) -> None:
        """Take a piece of the streamed reply, and pass on the text that follows any opening remark by the model."""
        self._heard += piece
        text = without_preamble(self._heard)
        if (self._told or text.endswith(".") or len(text.split()) > PREAMBLE_WORDS) and text[self._told :]:
            self._tell(text[self._told :])
            self._told = len(text)


def suggestion(reply: Reply) -> str:
    """Return a reply's first whole sentences, or raise ModelUnavailable if it has none."""
    if reply.status == "error" or not without_preamble(reply.text):
        raise refusal(reply)
    return prose.whole_sentences(without_preamble(reply.text), SENTENCES)


def _prompt(excerpts: list[Excerpt], wish: str) -> str:
    """Lay out the excerpts. The story so far comes last, since a model tends to continue whatever it read last."""
    sections = {
        "Lore": [f"- {e.text}" for e in excerpts if e.entry_id],
        "From earlier in the story": [f"- {e.text}" for e in excerpts if not e.entry_id and e.reason == "related"],
        _FOLLOWING: [e.text for e in excerpts if e.reason == "following"],
        _SO_FAR: [e.text for e in excerpts if e.reason == "recent"],
    }
    parts = ["\n".join([f"{title}:", *texts]) for title, texts in sections.items() if texts]
    order = "Continue the story from its last sentence" if sections[_SO_FAR] else "Begin the story"
    if sections[_FOLLOWING]:
        order += ", leading up to the later passage without repeating it"
    return "\n\n".join([*parts, f"{order}. What happens now: {wish}" if wish else f"{order}."])
