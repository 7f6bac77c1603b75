"""The requests for three worlds of the demo's size, made again from the replies that the default model gave."""

import json
from pathlib import Path

from branchwork_resources.models.language import Request, Sampling
from sweepweave_assets.configs import Config
from sweepweave_assets.generation.modes import draft_sampling, step_request
from sweepweave_assets.story import Draft

REPLIES = Path(__file__).parent / "stories" / "demo_replies.json"


def demo_rounds() -> list[list[Request]]:
    """Each round needs the replies to the one before. The first two are the premises and the outlines."""
    worlds = json.loads(REPLIES.read_bytes())[:3]
    drafts = [(Draft(Config.from_row(world["config"])), world["replies"]) for world in worlds]
    rounds, sampling = [], draft_sampling(Sampling())
    while steps := [(draft, replies, step) for draft, replies in drafts for step in draft.pending()]:
        rounds.append([step_request(step, sampling, draft.config.seed) for draft, _, step in steps])
        for draft, replies, step in steps:
            draft.replies[step.id] = replies[step.id]
    return rounds
