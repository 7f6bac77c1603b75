"""The command line, and the web server that mounts the pages."""
