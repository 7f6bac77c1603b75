"""Stories with their lines, lore, summaries, canonical versions and searchable passages."""

from alembic import op

revision = "0001"
down_revision = None

ROW = "id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, story_id VARCHAR NOT NULL"
# Alembic sees ON DELETE only in a constraint written in this way, and must keep it when it rebuilds a table.
OWNED = "FOREIGN KEY (story_id) REFERENCES stories (id) ON DELETE CASCADE"

STATEMENTS = [
    """CREATE TABLE stories (
        id VARCHAR NOT NULL PRIMARY KEY, title VARCHAR NOT NULL, revision INTEGER NOT NULL,
        lore_revision INTEGER NOT NULL, created_at DATETIME NOT NULL)""",
    "INSERT INTO stories VALUES ('default', 'Untitled story', 0, 0, datetime('now'))",
    f"""CREATE TABLE story_lines (
        {ROW}, user_id VARCHAR, line_text TEXT NOT NULL, line_number INTEGER NOT NULL, context_used JSON,
        llm_proposed TEXT, user_edited BOOLEAN NOT NULL, verified BOOLEAN NOT NULL, signature VARCHAR NOT NULL,
        embedding_id VARCHAR NOT NULL, lore_read BOOLEAN NOT NULL, created_at DATETIME NOT NULL,
        updated_at DATETIME NOT NULL, UNIQUE (story_id, line_number), {OWNED})""",
    f"""CREATE TABLE lore_entries (
        {ROW}, entity_type VARCHAR NOT NULL, entity_name VARCHAR NOT NULL, aliases JSON NOT NULL,
        description TEXT NOT NULL, source_lines JSON NOT NULL, quotes JSON NOT NULL, kind_shown BOOLEAN NOT NULL,
        confidence FLOAT NOT NULL, pinned BOOLEAN NOT NULL, edited JSON NOT NULL, state VARCHAR NOT NULL,
        embedding_id VARCHAR, created_at DATETIME NOT NULL, updated_at DATETIME NOT NULL, {OWNED})""",
    "CREATE INDEX lore_entries_by_story ON lore_entries (story_id)",
    f"""CREATE TABLE summaries (
        {ROW}, first_line INTEGER NOT NULL, last_line INTEGER NOT NULL, text TEXT NOT NULL,
        UNIQUE (story_id, first_line), {OWNED})""",
    f"""CREATE TABLE canonical_stories (
        {ROW}, title VARCHAR NOT NULL, full_text TEXT NOT NULL, canonicalized_by VARCHAR NOT NULL,
        original_lines_count INTEGER NOT NULL, version INTEGER NOT NULL, source_digest VARCHAR NOT NULL,
        parts INTEGER NOT NULL, parts_as_written INTEGER NOT NULL, created_at DATETIME NOT NULL,
        finalized_at DATETIME NOT NULL, UNIQUE (story_id, version), {OWNED})""",
    f"""CREATE TABLE canonical_parts (
        {ROW}, digest VARCHAR NOT NULL, polished TEXT NOT NULL, UNIQUE (story_id, digest), {OWNED})""",
    f"""CREATE TABLE passages (
        {ROW}, embedding_id VARCHAR NOT NULL, content_type VARCHAR NOT NULL, text TEXT NOT NULL,
        line_id INTEGER, entry_id INTEGER, summary_id INTEGER,
        indexed BOOLEAN NOT NULL, embedded_by VARCHAR, vector BLOB, UNIQUE (embedding_id), {OWNED},
        FOREIGN KEY (line_id) REFERENCES story_lines (id) ON DELETE CASCADE,
        FOREIGN KEY (entry_id) REFERENCES lore_entries (id) ON DELETE CASCADE,
        FOREIGN KEY (summary_id) REFERENCES summaries (id) ON DELETE CASCADE)""",
    "CREATE INDEX passages_by_state ON passages (indexed, story_id)",
    "CREATE INDEX ix_passages_line_id ON passages (line_id)",
    "CREATE INDEX ix_passages_entry_id ON passages (entry_id)",
    "CREATE INDEX ix_passages_summary_id ON passages (summary_id)",
    "CREATE TABLE removed_passages (embedding_id VARCHAR NOT NULL PRIMARY KEY)",
    "CREATE TABLE index_state (generation VARCHAR NOT NULL)",
    "INSERT INTO index_state VALUES ('')",
    "CREATE VIRTUAL TABLE passage_words USING fts5(text, content=passages, content_rowid=id, tokenize=porter)",
    """CREATE TRIGGER passage_added AFTER INSERT ON passages BEGIN
        INSERT INTO passage_words (rowid, text) VALUES (new.id, new.text);
    END""",
    """CREATE TRIGGER passage_removed AFTER DELETE ON passages BEGIN
        INSERT INTO passage_words (passage_words, rowid, text) VALUES ('delete', old.id, old.text);
        INSERT OR IGNORE INTO removed_passages VALUES (old.embedding_id);
    END""",
]


def upgrade() -> None:
    for statement in STATEMENTS:
        op.execute(statement)
