"""GRPO's reward, under which the true odds earn the most.

For a chain, two of its terms are proper scoring rules and the other two ignore the odds. For a question it is the Brier
score alone.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

from branchwork_resources.digest import digest
from branchwork_resources.models.client import Models
from branchwork_resources.models.language import Reply
from psychohistory_assets.cases.case import Case
from psychohistory_assets.forecasting.prompts import read_open, was_cut_off
from psychohistory_assets.scoring.matching.catch_alls import find_catch_alls
from psychohistory_assets.scoring.matching.embeddings import cosines
from psychohistory_assets.scoring.matching.matcher import Matcher
from psychohistory_assets.scoring.outcomes import score_events, score_spread
from psychohistory_assets.scoring.scored import Scored
from psychohistory_assets.scoring.version import SCORING_VERSION
from psychohistory_assets.training.examples import Task
from psychohistory_assets.tree import scaled_to_fit
from psychohistory_assets.words import content_words, stems

VERSION = digest(2, SCORING_VERSION, length=12)
WEIGHTS = {"calibration": 0.4, "sharpness": 0.2, "diversity": 0.2, "coherence": 0.2}
RELEVANT = 0.25
"""The least cosine between a coherent event and something that is already known of its story."""


def reward(matcher: Matcher, tasks: Sequence[Task], replies: Sequence[Reply]) -> list[dict[str, float]]:
    """Return GRPO's reward for each reply to its task, together with the terms that make it up."""
    terms: dict[int, dict[str, float]] = {}
    groups: defaultdict[int, list[int]] = defaultdict(list)
    for row, (task, reply) in enumerate(zip(tasks, replies, strict=True)):
        if task.question:
            groups[id(task)].append(row)
        else:
            terms[row] = _reply_terms(matcher, task, reply)
    for rows in groups.values():
        task = tasks[rows[0]]
        assert task.question
        answers = [task.question.options.get(replies[row].text.strip(" .\n")) for row in rows]
        terms.update(zip(rows, answer_terms(answers, task.case.outcomes[0].event), strict=True))
    return [terms[row] for row in range(len(tasks))]


def answer_terms(answers: Sequence[str | None], truth: str) -> list[dict[str, float]]:
    """Reward a group of sampled answers to one question, so that GRPO follows the gradient of the Brier score.

    Paying for right answers alone would push the likeliest answer to certainty. The Brier score's gradient also charges
    each answer its own probability, which is estimated here from the group. Dividing by two less than the group's size
    makes that estimate unbiased once GRPO has subtracted the group's mean. The mean reward is 1 minus the Brier score,
    on the scale from 0 to 1.
    """
    size, counts = len(answers), Counter(answers)
    gains = [(answer == truth) - (counts[answer] - 1) / max(size - 2, 1) for answer in answers]
    agreement = sum(count * (count - 1) for count in counts.values()) / max(size * (size - 1), 1)
    score = (1 + 2 * counts[truth] / size - agreement) / 2
    return [{"reward": score + gain - math.fsum(gains) / size, "calibration": score} for gain in gains]


def open_terms(
    matcher: Matcher, case: Case, index: int, events: Sequence[tuple[str, float]], branches: int
) -> dict[str, float]:
    """Return the reward's terms for events that the model wrote.

    Diversity is the number of distinct, sound events as a share of the `branches` asked for. Coherence is that number
    as a share of the distinct events written.
    """
    stated = [chance for _, chance in events]
    offered = [(event, share) for (event, _), share in zip(events, scaled_to_fit(stated), strict=True) if share]
    scored, hits = score_events(matcher, case, index, offered)
    different = matcher.merge_repeats({event: 1.0 for event, _ in offered})
    story = [told for told in (case.seed.event, case.seed.context, *case.before(index)) if told]
    sound = _count_sound(matcher.models, list(different), story, hits)
    coherence = sound / max(len(different), 1) / max(math.fsum(stated), 1)
    return _terms(scored, diversity=min(sound / branches, 1), coherence=coherence)


def closed_terms(case: Case, index: int, spread: dict[str, float]) -> dict[str, float]:
    """Return the reward's terms for given candidates. Coherence here is how nearly their chances sum to 1."""
    total = math.fsum(spread.values())
    return _terms(score_spread(case, index, spread), diversity=1, coherence=min(total, 1 / total))


def _reply_terms(matcher: Matcher, task: Task, reply: Reply) -> dict[str, float]:
    """Return a reply's reward and the terms that make it up. A failed reply gets zero for all of them."""
    if not reply.ok:
        return dict.fromkeys(["reward", *WEIGHTS], 0.0)
    if task.closed:
        return closed_terms(task.case, task.index, task.closed.read(reply.text))
    events = read_open(task.request, reply.text)
    return open_terms(matcher, task.case, task.index, events, len(events))


def _terms(scored: Scored, *, diversity: float, coherence: float) -> dict[str, float]:
    """Return the terms and their weighted sum. Sharpness is the spherical score, so only true confidence pays."""
    sharpness = scored.best and scored.best / math.hypot(scored.best, *scored.others)
    terms = {
        "calibration": 1 - scored.brier / 2,
        "sharpness": sharpness,
        "diversity": diversity,
        "coherence": coherence,
    }
    return {"reward": sum(WEIGHTS[name] * value for name, value in terms.items()), **terms}


def _count_sound(models: Models, events: list[str], story: list[str], hits: set[str]) -> int:
    """Count the events that came true, or else are complete, definite, new and about the story."""
    others = [event for event in events if event not in hits]
    definite = [event for event, is_empty in zip(others, find_catch_alls(models, others), strict=True) if not is_empty]
    news = [event for event in definite if _is_news(event, story) and not was_cut_off(event)]
    pairs = [(event, told) for event in news for told in story]
    relevant = {
        event for (event, _), likeness in zip(pairs, cosines(models, pairs), strict=True) if likeness >= RELEVANT
    }
    return len(events) - len(others) + len(relevant)


def _is_news(event: str, story: list[str]) -> bool:
    """Return whether an event adds to the story, has two content words or more, and uses none three times."""
    words = Counter(content_words(event))
    return len(words) > 1 and max(words.values()) < 3 and not any(stems(event) <= stems(told) for told in story)
