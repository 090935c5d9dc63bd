"""A command of the window, and a menu of them, as data."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from epviewer.workspace.session import ViewKind

if TYPE_CHECKING:
    from epviewer.ui.shell.window import MainWindow

ActionPredicate = Callable[["MainWindow"], object]
ActionHandler = Callable[["MainWindow"], object]


@dataclass(frozen=True)
class ActionSpec:
    title: str
    shortcuts: str  # separated by spaces; the first is the one that is shown
    run: ActionHandler
    is_enabled: ActionPredicate = lambda _: True
    icon: str | None = None
    is_checked: ActionPredicate | None = None
    shows_text: bool = True  # whether its button shows the title
    in_menu: bool = True  # or it is only a key
    on_toolbar: bool = True  # if it has an icon


@dataclass(frozen=True)
class MenuSpec:
    title: str
    view: ViewKind | None  # the only one in which its commands work
    actions: tuple[ActionSpec, ...]
