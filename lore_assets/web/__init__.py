"""The writer's app: its API and its page."""

from lore_assets.web.app import create_app

__all__ = ["create_app"]
