"""Extract lore from a story: a name model lists entries, a language model describes them, the judge settles doubts."""

from lore_assets.extraction.run import Extraction, enrich, extract, is_due, list_names, settle_doubts

__all__ = ["Extraction", "enrich", "extract", "is_due", "list_names", "settle_doubts"]
