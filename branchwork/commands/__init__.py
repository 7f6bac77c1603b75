"""One module for each command, exporting it as `command`. Heavy imports belong inside the command."""
