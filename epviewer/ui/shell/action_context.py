"""What the menus' actions may use. It is passed to them, so that they do not know the window."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from PySide6.QtWidgets import QWidget

from epviewer.ui.label.view import LabelView
from epviewer.ui.shell.exporter import Exporter
from epviewer.workspace.session import Session

if TYPE_CHECKING:
    from epviewer.ui.model.view import ModelView
    from epviewer.ui.pursue.view import PursueView


class WindowControls(Protocol):
    """The part of the window that actions reach. Its views do not exist until an action runs."""

    theme: str
    label_view: LabelView

    @property
    def pursue_view(self) -> "PursueView": ...

    @property
    def model_view(self) -> "ModelView": ...

    @property
    def current_page(self) -> QWidget: ...

    def open(self, paths: Sequence[Path]) -> None: ...

    def open_demo(self) -> None: ...

    def zoom_to_fit(self) -> None: ...

    def set_theme(self, name: str) -> None: ...

    def show_shortcuts(self) -> None: ...

    def close(self) -> bool: ...


@dataclass(frozen=True)
class ActionContext:
    """All that the menus are built from."""

    session: Session
    window: WindowControls
    parent: QWidget  # of the dialogs that actions open
    exporter: Exporter
