"""Alembic's scripts: one revision for each format version."""
