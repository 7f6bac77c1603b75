"""The base of the clients that domain code is handed, and how a call with clients reaches another process."""

import importlib
from collections.abc import Callable, Mapping
from typing import Any

from pydantic import SecretStr

from branchwork_resources.settings import Settings


class Client:
    """Gives access to the tables, the models or the vectors that some settings name.

    A Dagster resource builds one for each run. A command builds one with no arguments, from the environment.
    """

    def __init__(self, settings: Settings | None = None) -> None:
        self.settings = settings or Settings()


def describe_call(function: Callable[..., Any], arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Describe a call of a module-level function as JSON, for `resolve_call` in another process.

    The clients among the arguments are only named. That process builds them from `client_variables`.
    """
    clients = {name: _name(type(value)) for name, value in arguments.items() if isinstance(value, Client)}
    plain = {name: value for name, value in arguments.items() if name not in clients}
    return {"function": _name(function), "arguments": plain, "clients": clients}


def resolve_call(call: Mapping[str, Any]) -> tuple[Callable[..., Any], dict[str, Any]]:
    """Return the function and the arguments that `describe_call` described."""
    clients = {name: _named(kind)() for name, kind in call["clients"].items()}
    return _named(call["function"]), call["arguments"] | clients


def client_variables(arguments: Mapping[str, Any]) -> dict[str, str]:
    """Return the environment variables in which the clients among these arguments differ from this process."""
    usual = dict(Settings())
    return {
        f"BRANCHWORK_{name.upper()}": value.get_secret_value() if isinstance(value, SecretStr) else str(value or "")
        for client in arguments.values()
        if isinstance(client, Client)
        for name, value in client.settings
        if value != usual[name]
    }


def _name(definition: Any) -> str:
    return f"{definition.__module__}:{definition.__name__}"


def _named(name: str) -> Any:
    module, _, attribute = name.partition(":")
    return getattr(importlib.import_module(module), attribute)
