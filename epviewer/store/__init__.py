"""The project: one SQLite file. The only package that imports SQLAlchemy."""
