"""The first format. A released revision is never edited."""

from alembic import op

revision = "1"
down_revision = None

TEXT = "TEXT NOT NULL"
INTEGER = "INTEGER NOT NULL"
BOOLEAN = "BOOLEAN NOT NULL"
# As table constraints: SQLAlchemy misses the ON UPDATE of a column's, and a rebuild would drop it.
PHOTO = "FOREIGN KEY(photo) REFERENCES photos (path) ON UPDATE CASCADE"
LABEL = "FOREIGN KEY(label) REFERENCES labels (name) ON UPDATE CASCADE"
TABLES = (
    f"sources (path {TEXT} PRIMARY KEY)",
    f"""photos (path {TEXT} PRIMARY KEY, width {INTEGER}, height {INTEGER}, orientation {INTEGER},
        hash TEXT, byte_count INTEGER, modified INTEGER, focal FLOAT, split {TEXT},
        done {BOOLEAN}, attributes {TEXT})""",
    f"""labels (name {TEXT} PRIMARY KEY, colour {TEXT}, synonyms {TEXT}, position {INTEGER},
        attributes {TEXT})""",
    f"complete (photo {TEXT}, label {TEXT}, PRIMARY KEY (photo, label), {PHOTO}, {LABEL})",
    f"""shapes (id {TEXT} PRIMARY KEY, photo {TEXT}, label {TEXT}, position {INTEGER}, kind {TEXT},
        maker {TEXT}, draft {BOOLEAN}, locked {BOOLEAN}, hidden {BOOLEAN}, attributes {TEXT},
        parts {TEXT}, original {TEXT}, {PHOTO}, {LABEL})""",
    f"""planes (photo {TEXT} PRIMARY KEY, corners {TEXT}, span {TEXT}, is_table {BOOLEAN},
        round {BOOLEAN}, for_pursuit {BOOLEAN}, length FLOAT, width FLOAT, span_length FLOAT,
        plate_diameter FLOAT, {PHOTO})""",
    f"sketches (photo {TEXT} PRIMARY KEY, kind {TEXT}, label {TEXT}, points {TEXT}, {PHOTO})",
    f"""runs (id {TEXT} PRIMARY KEY, photo {TEXT}, created {TEXT}, model {TEXT}, settings {TEXT},
        categories {TEXT}, steps BLOB NOT NULL, {PHOTO})""",
)


def upgrade() -> None:
    for table in TABLES:
        op.execute(f"CREATE TABLE {table}")
    op.create_index("shapes_by_photo", "shapes", ["photo", "label", "draft"])
    op.create_index("ix_runs_photo", "runs", ["photo"])
