"""GRPO's reward, from 0 to 1: the scorer's score for a reply in its context, reduced if it repeats other replies."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

from branchwork_resources.models.language import Reply
from branchwork_resources.models.language.spending import Usage
from sweepweave_assets.corpus.habits import words_without_names
from sweepweave_assets.generation.appraisal import Appraisal, Candidate, appraise, candidate
from sweepweave_assets.generation.whole_file import unfenced
from sweepweave_assets.scoring.excerpts import Excerpt
from sweepweave_assets.scoring.passages import name_words, phrases
from sweepweave_assets.scoring.scorer import Scorer
from sweepweave_assets.scoring.verdict import MAXIMUM, Verdict
from sweepweave_assets.training.lessons import stored_form
from sweepweave_assets.training.steps import WorldStep

Words = tuple[str, ...]


@dataclass(frozen=True)
class Wording:
    """How a reply opens, and its phrases that the prompt did not supply. All names count as one word."""

    opening: Words = ()
    phrases: frozenset[Words] = frozenset()


def reward(scorer: Scorer, tasks: Sequence[WorldStep], replies: Sequence[Reply]) -> list[dict[str, float]]:
    """Score each sampled reply for GRPO, and return its `reward` with the measures behind it.

    `mark` is the scorer's score, and `gain` is that less the score of the corpus's own reply. Every reply has the same
    measures, since training in several processes gathers them by name.
    """
    groups = [(task.world.accepted.world_id, task.id) for task in tasks]
    read = [_candidate(task, reply) for task, reply in zip(tasks, replies, strict=True)]
    # Everything is queued before anything is awaited, so that the judge works on it all together.
    queued = [_submit(scorer, *one) for one in zip(tasks, replies, read, strict=True)]
    baselines = {
        group: _submit(scorer, task, Reply(task.reply), _candidate(task, Reply(task.reply)))
        for group, task in dict(zip(groups, tasks, strict=True)).items()
    }
    costs = habit_costs(groups, list(map(_wording, tasks, read)))
    return [
        {
            "reward": new.score * (1 - cost),
            "mark": new.score,
            "gain": new.score - baselines[group]().score,
            "habit_cost": cost,
            "flawed_share": float(bool(new.flaws)),
            "judge_tokens": new.usage.tokens,
        }
        for new, group, cost in zip((wait() for wait in queued), groups, costs, strict=True)
    ]


def habit_costs(groups: Sequence[Hashable], wordings: Sequence[Wording]) -> list[float]:
    """Return the share of its score that each reply loses for being like the replies to other prompts.

    It loses the share of those that open as it does, and then the share that have its commonest phrase. Replies to one
    prompt are rightly alike, so those of its own group are not counted against it. The shares are of all the replies,
    so that one shared phrase cannot bring every reward of a small iteration to 0, which would teach nothing.
    """
    everywhere = Counter[Words]()
    within: defaultdict[Hashable, Counter[Words]] = defaultdict(Counter)
    for group, wording in zip(groups, wordings, strict=True):
        used = [*wording.phrases, *filter(None, [wording.opening])]
        everywhere.update(used)
        within[group].update(used)

    def share(group: Hashable, words: Words) -> float:
        """Return the share of all the replies that answer another prompt and have these words."""
        return (everywhere[words] - within[group][words]) / len(groups)

    return [
        1 - (1 - share(group, wording.opening)) * (1 - max((share(group, p) for p in wording.phrases), default=0))
        for group, wording in zip(groups, wordings, strict=True)
    ]


def _candidate(task: WorldStep, reply: Reply) -> Candidate:
    """Prepare a sampled reply for scoring. As in generation, one that was cut off is worth nothing."""
    if not reply.ok or task.world.lessons is None:
        return Candidate([], [reply.error or reply.status])
    if task.step:
        return candidate(task.step, reply.text)
    # A world that has no story has only its prompt to say what came before.
    form, labels = stored_form(task.reply)
    values, asked = form.read(reply.text), task.request.messages[-1]["content"]
    if not labels or not values.keys() >= set(labels):
        return Candidate([], ["It lacks some of its lines."])
    told = " ".join(values[label] for label in labels)
    return Candidate([Excerpt(task.id, "scene", told, asked, language=task.world.config.language)])


def _submit(scorer: Scorer, task: WorldStep, reply: Reply, read: Candidate) -> Callable[[], Appraisal]:
    """Queue a reply with the scorer, and return a function that waits for its appraisal."""
    if task.world.lessons is not None:
        return appraise(scorer, read, task.world.config).result
    verdict = scorer.submit_world(unfenced(reply.text) or None, task.world.config, None if reply.ok else reply.error)
    return lambda: _of_whole_file(verdict.result())


def _of_whole_file(verdict: Verdict) -> Appraisal:
    """Turn a whole world's verdict into a reward.

    No compiler makes its mechanics sound, so its score counts as much as its quality.
    """
    usage = Usage(verdict.judge_prompt_tokens, verdict.judge_decoded_tokens)
    return Appraisal((verdict.score / MAXIMUM + verdict.quality) / 2, tuple(verdict.faults), usage)


def _wording(task: WorldStep, read: Candidate) -> Wording:
    """Return a reply's opening words, and those of its phrases that are not in its prompt."""
    if not read.excerpts:
        return Wording()
    names = name_words(character.name for character in task.step.story.cast) if task.step else set()

    def words(prose: str) -> Words:
        """Return a text's words without the characters' names."""
        return tuple(words_without_names(prose, names))

    given = {phrase for message in task.request.messages for phrase in phrases(words(message["content"]))}
    used = {phrase for excerpt in read.excerpts for phrase in phrases(words(excerpt.text))}
    return Wording(words(read.excerpts[0].text)[:2], frozenset(used - given))
