"""The base class of `Tables`, `Models` and `Vectors`, and passing a function call with them to another process."""

import importlib
from collections.abc import Callable, Mapping
from typing import Any

from pydantic import SecretStr

from branchwork_resources.settings import Settings


class Client:
    """The base class of the objects that open the tables, models or vectors named in the settings.

    A Dagster resource builds one for each run. A command builds one with no arguments, from the environment.
    """

    def __init__(self, settings: Settings | None = None) -> None:
        self.settings = settings or Settings()


def describe_call(function: Callable[..., Any], arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Describe a call of a module-level function as JSON, for `resolve_call` in another process.

    Only the class of each client is recorded. The other process builds it from the environment variables that
    `client_variables` returns.
    """
    clients = {name: _import_path(type(value)) for name, value in arguments.items() if isinstance(value, Client)}
    plain = {name: value for name, value in arguments.items() if name not in clients}
    return {"function": _import_path(function), "arguments": plain, "clients": clients}


def resolve_call(call: Mapping[str, Any]) -> tuple[Callable[..., Any], dict[str, Any]]:
    """Return the function and the arguments that `describe_call` described."""
    clients = {name: _imported(kind)() for name, kind in call["clients"].items()}
    return _imported(call["function"]), call["arguments"] | clients


def client_variables(arguments: Mapping[str, Any]) -> dict[str, str]:
    """Return the environment variables that another process needs to build the clients among these arguments."""
    usual = dict(Settings())
    return {
        f"BRANCHWORK_{name.upper()}": value.get_secret_value() if isinstance(value, SecretStr) else str(value or "")
        for client in arguments.values()
        if isinstance(client, Client)
        for name, value in client.settings
        if value != usual[name]
    }


def _import_path(definition: Any) -> str:
    """Return the `module:name` by which another process can import a function or class."""
    return f"{definition.__module__}:{definition.__name__}"


def _imported(name: str) -> Any:
    """Import and return the object that `module:name` refers to."""
    module, _, attribute = name.partition(":")
    return getattr(importlib.import_module(module), attribute)
