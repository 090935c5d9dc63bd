"""Every command of the window, as data. The menus, the toolbar and the keys come from here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from epviewer.workspace.playback import Playback

if TYPE_CHECKING:
    from epviewer.ui.window import Window


@dataclass(frozen=True)
class Action:
    menu: str
    title: str
    key: str
    icon: str | None  # those with an icon are on the toolbar
    run: Callable[["Window"], object]
    enabled: Callable[[Playback], bool] = lambda _: True


def _moving(playback: Playback) -> bool:
    return playback.playing or playback.waiting


ACTIONS = (
    Action("File", "Open photo", "Ctrl+O", "mdi6.image", lambda w: w.choose_photo()),
    Action("File", "Open folder", "Ctrl+Shift+O", None, lambda w: w.choose_folder()),
    Action(
        "File",
        "Previous photo",
        "A",
        None,
        lambda w: w.playback.turn_to(w.playback.index - 1),
        lambda p: p.index > 0,
    ),
    Action(
        "File",
        "Next photo",
        "D",
        None,
        lambda w: w.playback.turn_to(w.playback.index + 1),
        lambda p: p.index + 1 < len(p.paths),
    ),
    Action("File", "Quit", "Ctrl+Q", None, lambda w: w.close()),
    Action(
        "Pursue",
        "Back",
        "Left",
        "mdi6.step-backward",
        lambda w: w.playback.back(),
        lambda p: len(p.shown) > 1,
    ),
    Action(
        "Pursue",
        "Step",
        "Right",
        "mdi6.step-forward",
        lambda w: w.playback.step(),
        lambda p: p.can_step,
    ),
    Action(
        "Pursue",
        "Run",
        "R",
        "mdi6.play",
        lambda w: w.playback.run(),
        lambda p: p.photo is not None and not p.playing,
    ),
    Action("Pursue", "Stop", "Esc", "mdi6.stop", lambda w: w.playback.stop(), _moving),
    Action(
        "View",
        "Another sampled scene",
        "S",
        "mdi6.dice-5",
        lambda w: w.view.panes.next_scene(),
        lambda p: bool(p.shown and p.shown[-1].belief),
    ),
    Action(
        "View",
        "Fit",
        "F",
        "mdi6.fit-to-screen",
        lambda w: w.view.panes.fit(),
        lambda p: p.photo is not None,
    ),
)
