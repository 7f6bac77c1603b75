"""The revision that is recorded for a model on a server, which reports no commit of its weights."""

_MARK = ", weights "


def served_revision(name: str, weights: str | None, reasoning: str | None) -> str:
    """Return the revision to record for a served model, from its name, its weights' fingerprint and its reasoning.

    `name` may be a revision that was recorded earlier. Its fingerprint is replaced by the current one.
    """
    name = name.partition(_MARK)[0]
    return name + (f", {reasoning} reasoning" if reasoning else "") + (_MARK + weights if weights else "")


def same_revision(recorded: str, current: str) -> bool:
    """Return whether two revisions name the same weights. One that was recorded with no fingerprint matches any."""
    return recorded in (current, current.partition(_MARK)[0])
