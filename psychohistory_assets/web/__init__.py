"""The forecast explorer: its API and its page."""

from psychohistory_assets.web.app import create_app

__all__ = ["create_app"]
