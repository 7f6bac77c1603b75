"""Shorten passages to headlines, and check that each headline is true to its passage."""

import textwrap
from collections.abc import Sequence

from branchwork_resources.models.client import Models
from branchwork_resources.models.entailment import SURE, infer
from branchwork_resources.models.language import Field, Form, Request, Sampling
from branchwork_resources.text import stem
from psychohistory_assets.cases.case import LONGEST_EVENT
from psychohistory_assets.cases.timelines import Passage
from psychohistory_assets.forecasting.prompts import HEADLINE, TOKENS_PER_EVENT, headline, was_cut_off
from psychohistory_assets.forecasting.replies import Replies
from psychohistory_assets.scoring.matching.catch_alls import find_catch_alls, qualifiers
from psychohistory_assets.words import content_words

_FORM = Form((Field("Headline", HEADLINE),))


def headlines(models: Models, replies: Replies, passages: Sequence[Passage]) -> list[str]:
    """Return the model's headline for each passage if it passes the checks, and otherwise the first sentence."""
    leads = [headline(textwrap.shorten(passage.lead, LONGEST_EVENT, placeholder="")) for passage in passages]
    written = [headline(_FORM.read(text)["Headline"]) for text in replies.all([_ask(lead) for lead in leads])]
    pairs = [(lead, text) for lead, text in zip(leads, written, strict=True) if _shortens(models, text, lead)]
    sound = {pair for pair, verdict in zip(pairs, infer(pairs), strict=True) if verdict.entailment >= SURE}
    return [text if (lead, text) in sound else lead for lead, text in zip(leads, written, strict=True)]


def _shortens(models: Models, text: str, lead: str) -> bool:
    """Return whether the text is the lead with words left out, none of them a denial, a doubt or a promise.

    Entailment alone passes a headline that swaps who did what to whom, or that drops a `not`.
    """
    kept, told = list(map(stem, content_words(text))), iter(map(stem, content_words(lead)))
    return (
        len(kept) >= 4
        and not was_cut_off(text)
        and all(word in told for word in kept)
        and qualifiers(text) == qualifiers(lead)
        and not find_catch_alls(models, [text], [lead])[0]
    )


def _ask(lead: str) -> Request:
    """Build the request that shortens a report's opening to a headline."""
    task = f"Report: {lead}\n\nSay who did what, in one short sentence of at most twelve words."
    return Request([{"role": "user", "content": task}], Sampling(temperature=0, max_tokens=TOKENS_PER_EVENT), _FORM)
