"""The pretrained models that Branchwork uses by default, each with its pinned revision and its licence."""

from dataclasses import dataclass

WRITER_MODEL = "ibm-granite/granite-3.3-8b-instruct"
"""Writes storyworlds and judges text. It is the smallest model that we found able to do both."""
JUDGE_MODEL = WRITER_MODEL
"""Judges when the writer is too small to."""
QUICK_WRITER_MODEL = "HuggingFaceTB/SmolLM3-3B"
DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
"""Answers while a person waits, in Lore and in scenario trees."""


@dataclass(frozen=True)
class Pinned:
    """A default model's details. `revision` is its commit on the hub, and `licence` an SPDX identifier."""

    revision: str
    licence: str


PINNED = {
    WRITER_MODEL: Pinned("51dd4bc2ade4059a6bd87649d68aa11e4fb2529b", "Apache-2.0"),
    QUICK_WRITER_MODEL: Pinned("fcdab600285a1a9288ed2b08a38e2499bb9cca79", "Apache-2.0"),
    DEFAULT_MODEL: Pinned("31b70e2e869a7173562077fd711b654946d38674", "Apache-2.0"),
    "HuggingFaceTB/SmolLM2-135M-Instruct": Pinned("12fd25f77366fa6b3b4b768ec3050bf629380bac", "Apache-2.0"),
    "sentence-transformers/all-MiniLM-L6-v2": Pinned("1110a243fdf4706b3f48f1d95db1a4f5529b4d41", "Apache-2.0"),
    "cross-encoder/nli-deberta-v3-small": Pinned("fa2804872c3b4bd748f38c0185cc85775361e735", "Apache-2.0"),
    "dslim/bert-base-NER": Pinned("d1a3e8f13f8c3566299d95fcfc9a8d2382a9affc", "MIT"),
}


def licence_of(name: str | None) -> str | None:
    """Return the licence of a default model, or None for any other."""
    return PINNED[name].licence if name in PINNED else None
