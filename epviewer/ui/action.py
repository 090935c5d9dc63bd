"""A command of the window, and a menu of them, as data."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from epviewer.workspace.desk import View

if TYPE_CHECKING:
    from epviewer.ui.window import Window

Test = Callable[["Window"], object]
Run = Callable[["Window"], object]


@dataclass(frozen=True)
class Action:
    title: str
    keys: str  # separated by spaces; the first is the one that is shown
    run: Run
    enabled: Test = lambda _: True
    icon: str | None = None
    checked: Test | None = None
    worded: bool = True  # whether its button shows the title
    listed: bool = True  # or it is only a key
    on_toolbar: bool = True  # if it has an icon


@dataclass(frozen=True)
class Menu:
    title: str
    view: View | None  # the only one in which its commands work
    actions: tuple[Action, ...]
