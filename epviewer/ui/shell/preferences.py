"""What is remembered from one launch to the next."""

import json
from dataclasses import asdict
from pathlib import Path

from PySide6.QtCore import QSettings, Qt
from PySide6.QtGui import QGuiApplication

from epviewer.ui.style import THEMES
from epviewer.workspace.background.remembered_choice import ModelChoice


def theme() -> str:
    """The name of the theme that the user chose, or else of the system's."""
    chosen = str(_settings().value("theme"))
    if chosen in THEMES:
        return chosen
    return "light" if QGuiApplication.styleHints().colorScheme() is Qt.ColorScheme.Light else "dark"


def set_theme(name: str) -> None:
    _settings().setValue("theme", name)


def last_project() -> Path | None:
    """The folder or project file that was opened last, if it still exists."""
    path = _settings().value("project")
    return Path(path) if isinstance(path, str) and Path(path).exists() else None


def set_last_project(path: Path) -> None:
    if last_project() != path.absolute():  # a write waits for the disk
        _settings().setValue("project", str(path.absolute()))


def drafts_ahead() -> bool:
    """Whether the user has turned on the drafting of the next photos."""
    return bool(_settings().value("drafts_ahead", False, type=bool))


def set_drafts_ahead(is_on: bool) -> None:
    _settings().setValue("drafts_ahead", is_on)


def label_tools() -> dict[str, str]:
    """The name of the tool that last drew each label, by the label's key."""
    stored = _settings().value("label_tools")
    return {key: str(name) for key, name in stored.items()} if isinstance(stored, dict) else {}


def set_label_tools(tools: dict[str, str]) -> None:
    _settings().setValue("label_tools", tools)


def model_choice(project: Path) -> ModelChoice | None:
    """The model and the networks that were last chosen while this project was open."""
    try:
        return ModelChoice(**json.loads(_model_choices()[str(project.resolve())]))
    except (KeyError, TypeError, ValueError):
        return None


def set_model_choice(project: Path, choice: ModelChoice) -> None:
    choices = _model_choices() | {str(project.resolve()): json.dumps(asdict(choice))}
    _settings().setValue("model_choices", choices)


def _model_choices() -> dict[str, str]:
    stored = _settings().value("model_choices")
    return stored if isinstance(stored, dict) else {}


def _settings() -> QSettings:
    return QSettings(QSettings.Format.IniFormat, QSettings.Scope.UserScope, "epviewer", "epviewer")
