"""Read and score files that were written elsewhere: trees against their cases, and pairs of events."""

from collections import Counter, defaultdict
from dataclasses import asdict
from pathlib import Path
from typing import Any

from branchwork_resources.errors import BranchworkError
from branchwork_resources.records import strict_records
from psychohistory_assets.cases.forms import event_text, record_id
from psychohistory_assets.cases.problem import Problem
from psychohistory_assets.cases.reading import read_cases, require_usable
from psychohistory_assets.cases.splits import stories
from psychohistory_assets.scoring.matching.matcher import Matcher, Pair
from psychohistory_assets.scoring.metrics import open_metrics
from psychohistory_assets.scoring.outcomes import score_tree
from psychohistory_assets.scoring.scored import Scored
from psychohistory_assets.tree import Node, read_tree


def score_files(matcher: Matcher, cases_path: Path, trees_path: Path) -> dict[str, Any]:
    """Score a file of trees against a file of cases, and return the metrics.

    A case with no tree counts as all misses, so that leaving out the hard ones gains nothing. `set_aside` names each
    case that could not be scored, with the reason.
    """
    found = read_cases(cases_path, keep_placeholders=True)
    require_usable(found, cases_path)
    set_aside = [problem for problem in found.problems if not problem.usable]
    set_aside += [Problem(0, question.id, "the question has not resolved") for question in found.open]
    wanted = Counter(case.case_id for case in found.usable)
    trees = _read_trees(trees_path, {*wanted, *(problem.case_id for problem in set_aside)})
    for case_id, count in wanted.items():
        if len(trees[case_id]) not in (0, 1, count):
            raise BranchworkError(
                f"{trees_path} has {len(trees[case_id])} trees for {case_id!r}; give one for each case with that ID."
            )
    scores: list[Scored] = []
    story_of: list[int] = []
    matches = []
    for case, story in zip(found.usable, stories(found.usable), strict=True):
        given = trees[case.case_id] or [Node(case.seed.event)]
        scored = score_tree(matcher, case, given.pop(0) if len(given) > 1 else given[0])
        scores += scored
        matches += [
            {"case_id": case.case_id, "depth": score.depth, "actual": outcome.event, "predicted": predicted}
            for outcome, score in zip(case.outcomes, scored, strict=True)
            for predicted in score.matched
        ]
        story_of += [story] * len(case.outcomes)
    return open_metrics(scores, story_of) | {
        "matches": matches,
        "cases": len(found.usable),
        "cases_set_aside": len(set_aside),
        "set_aside": [asdict(problem) for problem in set_aside],
        "cases_without_tree": sum(count for case_id, count in wanted.items() if not trees[case_id]),
    }


def read_pairs(path: Path) -> list[Pair]:
    """Read a JSON Lines file in which each line has an `actual` and a `predicted` event."""
    pairs = []
    for record in strict_records(path, "actual", "predicted"):
        try:
            actual, predicted = (event_text(record.fields[name], f"`{name}`") for name in ("actual", "predicted"))
        except ValueError as error:
            raise BranchworkError(f"{path}, line {record.line}: {error}.") from None
        pairs.append(Pair(actual, predicted))
    if not pairs:
        raise BranchworkError(f"{path} holds no pairs; give one line with actual and predicted for each.")
    return pairs


def _read_trees(path: Path, known: set[str]) -> defaultdict[str, list[Node]]:
    """Read a file of probability trees, and group them by case ID. Every ID must be in `known`."""
    trees: defaultdict[str, list[Node]] = defaultdict(list)
    for record in strict_records(path, "case_id", "tree"):
        case_id = record_id(record.fields)
        try:
            if case_id not in known:
                raise ValueError(f"there is no case {case_id!r}; check the ID")
            trees[case_id].append(read_tree(record.fields["tree"]))
        except ValueError as error:
            raise BranchworkError(f"{path}, line {record.line}: {error}.") from None
    if not trees:
        raise BranchworkError(f"{path} holds no trees; give one line with case_id and tree for each case.")
    return trees
