"""Add the undo history and the judge's answers about names, and tie summaries to lines instead of line numbers."""

from alembic import op

revision = "0003"
down_revision = "0002"

ROW = "id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, story_id VARCHAR NOT NULL"
OWNED = "FOREIGN KEY (story_id) REFERENCES stories (id) ON DELETE CASCADE"

STATEMENTS = [
    f"""CREATE TABLE history (
        {ROW}, label VARCHAR NOT NULL, undone BOOLEAN NOT NULL, steps JSON NOT NULL, lore JSON NOT NULL, {OWNED})""",
    "CREATE INDEX history_by_story ON history (story_id, undone)",
    f"""CREATE TABLE name_answers (
        {ROW}, name VARCHAR NOT NULL, other_name VARCHAR NOT NULL, answer VARCHAR NOT NULL,
        UNIQUE (story_id, name, other_name), {OWNED})""",
    "ALTER TABLE lore_entries ADD former JSON NOT NULL DEFAULT '[]'",
    # Dropping the old table of summaries deletes their passages, so both are copied and then put back.
    "CREATE TEMPORARY TABLE old_summaries AS SELECT * FROM summaries",
    "CREATE TEMPORARY TABLE old_passages AS SELECT * FROM passages WHERE summary_id IS NOT NULL",
    "DELETE FROM summaries",
    "DROP TABLE summaries",
    f"CREATE TABLE summaries ({ROW}, text TEXT NOT NULL, {OWNED})",
    """CREATE TABLE summary_lines (
        line_id INTEGER NOT NULL PRIMARY KEY, summary_id INTEGER NOT NULL,
        FOREIGN KEY (line_id) REFERENCES story_lines (id) ON DELETE CASCADE,
        FOREIGN KEY (summary_id) REFERENCES summaries (id) ON DELETE CASCADE)""",
    "CREATE INDEX ix_summary_lines_summary_id ON summary_lines (summary_id)",
    "INSERT INTO summaries SELECT id, story_id, text FROM old_summaries",
    """INSERT INTO summary_lines SELECT line.id, old.id FROM old_summaries AS old JOIN story_lines AS line
        ON line.story_id = old.story_id AND line.line_number BETWEEN old.first_line AND old.last_line""",
    "INSERT INTO passages SELECT * FROM old_passages",
    "DELETE FROM removed_passages WHERE embedding_id IN (SELECT embedding_id FROM old_passages)",
    "DROP TABLE old_summaries",
    "DROP TABLE old_passages",
    # An empty reply was stored like a rewrite that had been refused, so both are asked for again.
    "DELETE FROM canonical_parts WHERE polished = ''",
]


def upgrade() -> None:
    for statement in STATEMENTS:
        op.execute(statement)
