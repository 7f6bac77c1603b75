"""Forecasts of a timeline's next entry, with and without its earlier entries as notes.

The timelines are those in `../shared/forecasting/timelines`. The model writes its own events, and also chooses between
the next entry and three from later on.
"""

import textwrap
from pathlib import Path
from statistics import fmean

from branchwork_resources.models.language import open_model
from branchwork_resources.phrases import ranged
from branchwork_resources.settings import in_force
from psychohistory_assets.answering.opinions import QUESTION_MODEL
from psychohistory_assets.cases.case import Case, Outcome, Seed
from psychohistory_assets.cases.factory.sources import Passage, read_passages
from psychohistory_assets.forecasting.notes import Notes
from psychohistory_assets.forecasting.prompts import ask_closed
from psychohistory_assets.forecasting.replies import Replies
from psychohistory_assets.forecasting.trees import grown
from psychohistory_assets.scoring.metrics import interval
from psychohistory_assets.scoring.outcomes import score_spread, score_tree
from psychohistory_assets.scoring.scored import Scored

FOLDER = Path(__file__).parents[2] / "shared" / "forecasting" / "timelines"
SEEDS = 4
"""From each timeline."""


def _event(passage: Passage) -> str:
    return textwrap.shorten(passage.lead, 160, placeholder="")


def _cases(path: Path) -> list[tuple[Case, Case]]:
    """Each case without notes, and with them."""
    passages, pairs = list({passage.date: passage for passage in read_passages(path)}.values()), []
    for part in range(SEEDS):
        at = 3 + (len(passages) - 8) * part // (SEEDS - 1)
        seed = Seed(event=_event(passages[at]), date=passages[at].date)
        others = tuple(map(_event, passages[at + 2 :][-3:]))
        outcome = Outcome(event=_event(passages[at + 1]), alternatives=others)
        case = Case(case_id=path.stem, seed=seed, outcomes=(outcome,))
        pairs.append((case, case.model_copy(update={"seed": Notes(passages[:at]).inform(seed)})))
    return pairs


def _scores(replies: Replies, cases: list[Case]) -> dict[str, list[Scored]]:
    asked = [ask_closed(case, 0, 0) for case in cases]
    texts, trees = replies.all([each.request for each in asked]), grown(replies, [(case.seed, 1) for case in cases])
    return {
        "closed": [score_spread(c, 0, each.read(text)) for c, each, text in zip(cases, asked, texts, strict=True)],
        "open": [score_tree(case, tree)[0] for case, tree in zip(cases, trees, strict=True)],
    }


def measure() -> list[dict]:
    pairs = [pair for path in sorted(FOLDER.iterdir()) for pair in _cases(path)]
    with open_model(in_force().model or QUESTION_MODEL) as model:
        bare, informed = (_scores(Replies(model), list(cases)) for cases in zip(*pairs, strict=True))
    rows = []
    for form, chance in (("closed", "0.75"), ("open", "1")):
        changes = [new.brier - old.brier for old, new in zip(bare[form], informed[form], strict=True)]
        before, after = (
            f"{fmean(s.brier for s in scores[form]):.2f}, {sum(s.top_choice for s in scores[form]):.1f} right"
            for scores in (bare, informed)
        )
        change = ranged(fmean(changes), interval(changes, range(len(changes))), "+.2f")
        rows.append(
            {
                "what": f"Brier of {model.name} on {len(pairs)} next entries, {form} form, with notes",
                "against": f"without notes {before}",
                "target": f"below a trivial forecaster's {chance}",
                "measured": f"{after}; a change of {change}",
            }
        )
    return rows
