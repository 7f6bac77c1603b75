"""The version of the scores, which changes whenever the code that computes them does."""

from branchwork_resources.digest import source_digest
from psychohistory_assets import scoring, words

SCORING_VERSION = source_digest(scoring, words)
