"""The SQLite database that stores every story, and the functions that read and change it."""
