"""Cheap judges for tests that score worlds but are not about a real judge's accuracy.

`lenient` finds every passage sound and suitable, and a little more or less so by its text, so that different prose
scores differently. Give it, or a function like it, to `scripted_judge` or to the mock server as its `judge`.
"""

import math
import zlib
from concurrent.futures import Future

from branchwork_resources.models.judge import Judge
from branchwork_resources.models.language import LanguageModel, Reply


def last_passage(chat):
    """The text that a scorer's question is about, with its choice, and the question."""
    *_, passage, question = chat.split("\n\n")
    return passage, question


def answering(doubt):
    """Answers that find something wrong with this probability, and give no content warning."""
    return {
        "No": 1 - doubt,
        "None": 1,
        "Illogical": 1,
        "Same": 1,
        "Story": 1,
        "Yes": doubt,
        "1": 1 - doubt,
        "5": doubt,
        "A": 1 - doubt,
        "B": doubt,
    }


def lenient(chat):
    passage = chat.rpartition("\n\n")[0].rpartition("\n\n")[2]
    return answering(0.01 + 0.1 * zlib.crc32(passage.encode()) / 2**32)


class ScriptedModel(LanguageModel):
    """Answers at once with `answer(chat)`, which gives probabilities or a whole `Reply`. `chats` lists what it saw."""

    name, revision, backend, context_length, concurrency = "scripted", "1", "scripted", None, 4
    gives_logprobs = True

    def __init__(self, answer):
        self.answer, self.chats = answer, []

    def submit(self, request, on_text=None):
        self.chats.append(chat := "\n\n".join(message["content"] for message in request.messages))
        reply = self.answer(chat) if request.top_logprobs else Reply("It reads better.")
        if not isinstance(reply, Reply):
            total = sum(reply.values())
            listed = [(token, math.log(p / total)) for token, p in reply.items()]
            reply = Reply("", prompt_tokens=len(chat) // 4, top_logprobs=listed)
        future = Future()
        future.set_result(reply)
        return future

    def count_tokens(self, text):
        return len(text) // 4

    def close(self):
        pass


def scripted_judge(answer=lenient):
    return Judge(ScriptedModel(answer))
