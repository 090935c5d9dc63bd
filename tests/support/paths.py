"""Where the tests find the repository's files."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
RELEASED_PROJECTS = ROOT / "tests/projects"  # one of each format, as a release wrote it
