"""Configs: the sizes, properties, themes and setting that each storyworld is asked for."""

from sweepweave_assets.configs.config import Config, Member
from sweepweave_assets.configs.space import ConfigSpace

__all__ = ["Config", "ConfigSpace", "Member"]
