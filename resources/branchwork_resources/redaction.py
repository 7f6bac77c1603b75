"""Keeping the secrets of this process's environment out of what it reports."""

import os
import re
from typing import Any
from urllib.parse import unquote

MASK = "***"
SHORTEST = 6

_SECRET_NAME = re.compile(r"(?:^|_)(?:KEY|APIKEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)(?:_|$)", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"(?:://[^/:@\s]*:|https?://(?=[^/:\s]+@))([^/\s]+)@")
_URL_KEY = re.compile(r"[?&][\w-]*(?:key|token|secret|password|sig|signature)=([^&#\s]+)", re.IGNORECASE)


def secrets_in(name: str, value: str) -> list[str]:
    """Return the secrets in an environment variable: its value if its name sounds secret, or credentials in a URL."""
    if _SECRET_NAME.search(name):
        return [value, *value.split()]
    found = _URL_PASSWORD.findall(value) + _URL_KEY.findall(value)
    return [*found, *map(unquote, found)]


class Redactor:
    """Masks the secrets that the environment holds when it is made."""

    def __init__(self) -> None:
        found = {secret for name, value in os.environ.items() for secret in secrets_in(name, value)}
        self._secrets = sorted((secret for secret in found if len(secret) >= SHORTEST), key=len, reverse=True)

    def text(self, text: str) -> str:
        """Return the text with each secret replaced by asterisks."""
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        return text

    def json(self, value: Any) -> Any:
        """Return a JSON value with the secrets masked in all its strings, apart from keys."""
        if isinstance(value, dict):
            return {key: self.json(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.json(item) for item in value]
        return self.text(value) if isinstance(value, str) else value
