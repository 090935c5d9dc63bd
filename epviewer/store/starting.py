"""What to know before a folder is given a new project."""

import os
from pathlib import Path

from epviewer.outputs.project_files import DEFAULT_PROJECT_NAME
from epviewer.records.labels import Label, resolve_label

DEFAULT_LABEL_NAMES = "plate", "bottle", "glass", "utensil", "table"


def default_labels() -> list[Label]:
    """The labels that a new project begins with."""
    labels: list[Label] = []
    for name in DEFAULT_LABEL_NAMES:
        labels.append(resolve_label(labels, [name]))
    return labels


def project_above(path: Path) -> Path | None:
    """The project of the nearest folder above a photo or a folder that has one."""
    parents = Path(os.path.abspath(path)).parents  # noqa: PTH100 (keeps links)
    for parent in parents:
        if os.path.isfile(parent / DEFAULT_PROJECT_NAME):
            return parent / DEFAULT_PROJECT_NAME
    return None
