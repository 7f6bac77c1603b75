"""The version of the scores, which follows the code that decides them."""

from branchwork_resources.digest import source_digest
from psychohistory_assets import scoring, words

SCORING_VERSION = source_digest(scoring, words)
