"""Drafting, rejected drafts, and more marks of a plane. A released revision is never edited."""

from alembic import op

revision = "3"
down_revision = "2"

PHOTO = "FOREIGN KEY(photo) REFERENCES photos (path) ON UPDATE CASCADE"
TABLES = (
    f"""draftings (
        photo TEXT NOT NULL PRIMARY KEY, model TEXT NOT NULL, min_score FLOAT NOT NULL,
        number INTEGER NOT NULL, {PHOTO})""",
    f"""rejections (
        photo TEXT NOT NULL, id TEXT NOT NULL, label TEXT NOT NULL, box TEXT NOT NULL,
        PRIMARY KEY (photo, id), {PHOTO})""",
    """plane_fits (
        photo TEXT NOT NULL PRIMARY KEY, state TEXT NOT NULL, fit TEXT NOT NULL,
        FOREIGN KEY(photo) REFERENCES planes (photo) ON UPDATE CASCADE ON DELETE CASCADE)""",
)
PLANE_COLUMNS = (
    "diameter FLOAT",
    "edges TEXT NOT NULL DEFAULT '[]'",
    "draft BOOLEAN NOT NULL DEFAULT 0",
    "unsure BOOLEAN NOT NULL DEFAULT 0",
    "copied BOOLEAN NOT NULL DEFAULT 0",
    "scale_error FLOAT",
    "lines TEXT NOT NULL DEFAULT '[]'",
)
INDEXES = (
    "ix_draftings_number ON draftings (number)",
    "drafts_by_photo ON shapes (photo, draft, attributes) WHERE draft = 1",
    "boxes_by_photo ON shapes (photo, draft, kind) WHERE kind = 'box' AND draft = 0",
)


def upgrade() -> None:
    for table in TABLES:
        op.execute(f"CREATE TABLE {table}")
    for column in PLANE_COLUMNS:
        op.execute(f"ALTER TABLE planes ADD COLUMN {column}")
    for index in INDEXES:
        op.execute(f"CREATE INDEX {index}")
