"""The SQLite database that holds the truth about every story."""
