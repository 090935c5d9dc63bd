"""An action of the window, and a menu of them, as data."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass

from epviewer.workspace.session import ViewKind

ActionPredicate = Callable[[], object]  # only the truth of its result counts
ActionHandler = Callable[[], object]


@dataclass(frozen=True)
class ActionSpec:
    """Something that the user can ask for by a menu entry, a key or a button."""

    title: str  # unique among all the menus, since the action is looked up by it
    shortcuts: str  # separated by spaces; the first is the one that is shown
    run: ActionHandler
    is_enabled: ActionPredicate = lambda: True
    _: KW_ONLY
    icon: str | None = None  # an SVG path, like those in `icons`
    is_checked: ActionPredicate | None = None  # None if it cannot be checked
    shows_text: bool = True  # whether its toolbar button shows the title
    button_text: str = ""  # what that button shows, if the title is too long
    repeats: bool = True  # whether a key that is held runs it again and again
    in_menu: bool = True  # or it is only a key
    on_toolbar: bool = True  # if it has an icon
    ends_drag: bool = True  # whether a drag in progress is completed before it runs

    @property
    def has_toolbar_button(self) -> bool:
        return self.icon is not None and self.on_toolbar


@dataclass(frozen=True)
class MenuSpec:
    """A menu of the menu bar."""

    title: str
    view: ViewKind | None  # the only view in which its actions work; None for all views
    actions: tuple[ActionSpec, ...]
