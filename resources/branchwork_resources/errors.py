"""The errors whose messages are written for users."""


class BranchworkError(Exception):
    """A failure that the user can fix. The message is one sentence naming the cause and the fix."""


class TransientError(BranchworkError):
    """A failure that may pass by itself, such as a server that is down. Steps are retried after one."""
