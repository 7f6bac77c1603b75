"""The corpus: the worlds that meet their batch's rules and repeat no other."""

from sweepweave_assets.corpus.accepted import accepted_worlds, cross_batch_duplicates
from sweepweave_assets.corpus.current import current_corpus, pending_reviews
from sweepweave_assets.corpus.tables import CORPUS, DUPLICATES

__all__ = ["CORPUS", "DUPLICATES", "accepted_worlds", "cross_batch_duplicates", "current_corpus", "pending_reviews"]
