"""The prompt on which a model is trained to answer questions, and with which it then answers them.

The model replies with one word, and its forecast is the probability that it gives to each possible word. Ordinary
fine-tuning on the true answer then minimises the log loss, which is a proper score. A small model learns this from a
few hundred outcomes, where it cannot learn to write out a calibrated percentage.
"""

import re
import string
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from branchwork_resources.models.judge import answer_probabilities, first_token_request
from branchwork_resources.models.language import Message, Request, Sampling
from psychohistory_assets.cases.case import YES_NO, Case, Seed
from psychohistory_assets.forecasting.prompts import candidates
from psychohistory_assets.forecasting.replies import Replies

SHORT, LONGEST = 200, 600
"""A question that is longer than `SHORT` characters is cut at its question mark, where its rules usually begin."""


@dataclass(frozen=True)
class OneWordPrompt:
    """A prompt, and the option that each possible reply stands for."""

    messages: list[Message]
    options: dict[str, str]

    @property
    def request(self) -> Request:
        """The request that samples one answer, for training."""
        return Request(self.messages, Sampling(temperature=1, top_p=1, max_tokens=2))

    def label(self, option: str) -> str:
        """Return the reply that stands for an option: Yes, No or a letter."""
        return next(label for label, its_option in self.options.items() if its_option == option)


def one_word_prompt(seed: Seed, options: tuple[str, ...]) -> OneWordPrompt:
    """Build the prompt that asks for a one-word answer to a question. It has the notes but not the background."""
    asked, mark, _ = seed.event.partition("?")
    text = seed.event if len(seed.event) <= SHORT else f"{asked[:LONGEST]}{mark}"
    lines = [_relative_dates(line, seed.date) for line in (*seed.notes, text)]
    if set(options) == set(YES_NO):
        labelled, task = {option: option for option in YES_NO}, "Forecast: Yes or No."
    else:
        labelled, task = dict(zip(string.ascii_uppercase, options, strict=False)), "Forecast the answer's letter."
        lines += [f"{label}. {option}" for label, option in labelled.items()]
    return OneWordPrompt([{"role": "system", "content": task}, {"role": "user", "content": "\n".join(lines)}], labelled)


def ask_case(case: Case, seed: int) -> OneWordPrompt:
    """Build the one-word prompt for a case that is a question, with its options in an order that hides the answer."""
    return one_word_prompt(case.seed, candidates(case, 0, seed))


def student_odds(replies: Replies, questions: list[OneWordPrompt]) -> list[dict[str, float]]:
    """Ask the model each question, and return the probability that it gives to each option.

    The odds are even if none of its likely replies is a valid answer.
    """
    found = []
    for question, reply in zip(
        questions, replies.whole([first_token_request(q.messages) for q in questions]), strict=True
    ):
        odds = answer_probabilities(reply, list(question.options)) or {}
        found.append({option: odds.get(label, 1 / len(question.options)) for label, option in question.options.items()})
    return found


def _relative_dates(text: str, today: date | None) -> str:
    """Count days from the day of asking, so that the model learns about horizons and not about one month's luck."""

    def relative(written: re.Match[str]) -> str:
        """Rewrite a date as a number of days from today, or keep it if that cannot be done."""
        with suppress(ValueError):
            if today:
                days = (date.fromisoformat(written[0]) - today).days
                return f"day {days}" if days else "today"
        return written[0]

    return re.sub(r"\d{4}-\d\d-\d\d", relative, text)
