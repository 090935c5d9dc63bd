"""The history, baselines and the project's identity. A released revision is never edited."""

from alembic import op

revision = "2"
down_revision = "1"

TABLES = (
    """baselines (
        photo TEXT NOT NULL, id TEXT NOT NULL, origin TEXT NOT NULL, exported BOOLEAN NOT NULL,
        places TEXT NOT NULL, created TEXT NOT NULL, done BOOLEAN NOT NULL, shapes TEXT NOT NULL,
        width INTEGER NOT NULL, height INTEGER NOT NULL, copies TEXT NOT NULL,
        PRIMARY KEY (photo, id),
        FOREIGN KEY(photo) REFERENCES photos (path) ON UPDATE CASCADE)""",
    """steps (
        number INTEGER NOT NULL PRIMARY KEY, id TEXT NOT NULL, created TEXT NOT NULL,
        title TEXT NOT NULL, summary TEXT NOT NULL, photo TEXT, by_window BOOLEAN NOT NULL,
        undone BOOLEAN NOT NULL, turn INTEGER NOT NULL, last_rename INTEGER NOT NULL,
        part_count INTEGER NOT NULL)""",
    """step_parts (
        step INTEGER NOT NULL, position INTEGER NOT NULL, changes BLOB NOT NULL,
        PRIMARY KEY (step, position),
        FOREIGN KEY(step) REFERENCES steps (number))""",
    """renames (
        number INTEGER NOT NULL PRIMARY KEY, table_name TEXT NOT NULL, old TEXT NOT NULL,
        new TEXT NOT NULL)""",
    "identity (id TEXT NOT NULL PRIMARY KEY)",
)


def upgrade() -> None:
    for table in TABLES:
        op.execute(f"CREATE TABLE {table}")
    op.create_index("ix_steps_id", "steps", ["id"])
    op.create_index("ix_steps_turn", "steps", ["turn"])
    op.execute("INSERT INTO identity VALUES (lower(hex(randomblob(4))))")
    # Format 1 kept wrong focal lengths for cropped photos. With no date, a photo is read again.
    op.execute("UPDATE photos SET modified = NULL WHERE focal IS NOT NULL")
