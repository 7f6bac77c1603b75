"""GRPO's reward, from 0 to 1: the reader's mark for a reply in its context, less the cost of the policy's habits."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from branchwork_resources import text
from branchwork_resources.models.language import Reply
from sweepweave_assets.generation.revision import Appraisal, appraise
from sweepweave_assets.generation.whole_file import unfenced
from sweepweave_assets.scoring.reader import Excerpt
from sweepweave_assets.scoring.rubric import score_world
from sweepweave_assets.scoring.verdict import MAXIMUM
from sweepweave_assets.training.plans import appraise_plan, is_plan, plan_excerpts
from sweepweave_assets.training.steps import WorldStep

PHRASE = 4
"""Words."""

Words = tuple[str, ...]


@dataclass(frozen=True)
class Wording:
    """How a reply opens, and its phrases that the prompt did not supply. All names count as one word."""

    opening: Words = ()
    phrases: frozenset[Words] = frozenset()


def reward(tasks: Sequence[WorldStep], replies: Sequence[Reply]) -> list[dict[str, float]]:
    """`gain` is the reply's `mark` less that of the reply in the corpus.

    Every reply has the same measures, since training in several processes gathers them by name.
    """
    tries = list(zip(tasks, replies, strict=True))
    appraisals = _appraise([*tries, *((task, Reply(task.reply)) for task in tasks)])
    groups = [(task.world.accepted.world_id, task.id) for task in tasks]
    costs = habit_costs(groups, [_wording(task, reply) for task, reply in tries])
    return [
        {
            "reward": new.mark * (1 - cost),
            "mark": new.mark,
            "gain": new.mark - old.mark,
            "habit_cost": cost,
            "flawed_share": float(bool(new.flaws)),
        }
        for new, old, cost in zip(appraisals[: len(tries)], appraisals[len(tries) :], costs, strict=True)
    ]


def habit_costs(groups: Sequence[Hashable], wordings: Sequence[Wording]) -> list[float]:
    """A reply loses the share of other groups' replies that open as it does, then the share with its commonest phrase.

    Replies to one prompt are rightly alike, so its own group does not count.
    """
    sizes, everywhere = Counter(groups), Counter[Words]()
    within: defaultdict[Hashable, Counter[Words]] = defaultdict(Counter)
    for group, wording in zip(groups, wordings, strict=True):
        used = [*wording.phrases, *filter(None, [wording.opening])]
        everywhere.update(used)
        within[group].update(used)

    def share(group: Hashable, words: Words) -> float:
        return (everywhere[words] - within[group][words]) / max(1, len(groups) - sizes[group])

    return [
        1 - (1 - share(group, wording.opening)) * (1 - max((share(group, p) for p in wording.phrases), default=0))
        for group, wording in zip(groups, wordings, strict=True)
    ]


def _appraise(tries: Sequence[tuple[WorldStep, Reply]]) -> list[Appraisal]:
    """Passages are read together. As in generation, a step that was cut off is worth nothing."""
    passages = {n: (t.step, r.text) for n, (t, r) in enumerate(tries) if t.step and r.ok and not is_plan(t.step)}
    found = dict(zip(passages, appraise(list(passages.values())), strict=True))
    for number, (task, reply) in enumerate(tries):
        if not task.step:
            found[number] = _whole_file(task, reply)
        elif not reply.ok:
            found[number] = Appraisal(0, (reply.error or reply.status,))
        elif is_plan(task.step):
            found[number] = appraise_plan(_excerpts(task, reply), task.step.slips(reply.text))
    return [found[number] for number in range(len(tries))]


def _whole_file(task: WorldStep, reply: Reply) -> Appraisal:
    """No compiler sees to its mechanics, so its score weighs as much as its quality."""
    verdict = score_world(unfenced(reply.text) or None, task.world.config, failure=None if reply.ok else reply.error)
    return Appraisal((verdict.score / MAXIMUM + verdict.quality) / 2, tuple(verdict.faults))


def _excerpts(task: WorldStep, reply: Reply) -> list[Excerpt]:
    if not (task.step and reply.ok):
        return []
    return plan_excerpts(task.world, task.step, reply.text) if is_plan(task.step) else task.step.excerpts(reply.text)


def _wording(task: WorldStep, reply: Reply) -> Wording:
    if not (excerpts := _excerpts(task, reply)):
        return Wording()
    names = {word for name in excerpts[0].cast for word in text.words(name)} - {"the"}

    def words(prose: str) -> Words:
        return tuple("NAME" if word.removesuffix("'s") in names else word for word in text.words(prose))

    def phrases(proses: Sequence[str]) -> frozenset[Words]:
        return frozenset(run[n : n + PHRASE] for run in map(words, proses) for n in range(len(run) - PHRASE + 1))

    given = phrases([message["content"] for message in task.request.messages])
    return Wording(words(excerpts[0].text)[:2], phrases([excerpt.text for excerpt in excerpts]) - given)
