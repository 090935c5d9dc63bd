"""The Label view's Tools menu. A row of `TOOLS` gives a tool its entry, button, key and icon."""

from typing import NamedTuple

from epviewer.ui.shell import icons
from epviewer.ui.shell.action_context import ActionContext
from epviewer.ui.shell.action_spec import ActionSpec, MenuSpec
from epviewer.workspace.session import Session, ViewKind

ZOOM_FACTOR = 1.5  # of one key press


class ToolSpec(NamedTuple):
    """How a drawing tool is offered."""

    name: str  # its key in `Toolbox.by_name`; with a capital, its title
    shortcut: str
    icon: str  # an SVG path in a square of 24


TOOLS = (
    ToolSpec("select", "V", "M6 3v16l4.5-4 3 6.5 2.5-1.2-3-6.3h6z"),
    ToolSpec("check", "Shift+V", "M4 2v13l3.5-3 2.5 5 2-1-2.3-5h4.8zM13 19l3 3 6-8"),
    ToolSpec("polygon", "P", "M4 9l9-5 8 7-4 9-11-2z"),
    ToolSpec("box", "B", "M4 6h16v12H4z"),
    ToolSpec("ellipse", "E", icons.ellipse_path(12, 12, 9.5, 6)),
    ToolSpec(
        "segment",
        "S",
        "M4 20l10-10M16 2.5v3M21.5 8h-3M20.5 3.5l-2 2M11.5 3.5l1.5 1.5M19 11l1.5 1.5",
    ),
    ToolSpec("brush", "Q", "M20.5 3.5l-11 9 2 2zM9 14c-4-1-3 4-6 6 5 1 9-1 7-5z"),
    ToolSpec("eraser", "Shift+Q", "M14 4l7 7-9 9H8l-5-5zM8 10l7 7M12 20h9"),
    ToolSpec(
        "cut",
        "Z",
        icons.ellipse_path(6, 18, 3, 3) + icons.ellipse_path(18, 18, 3, 3) + "M8 16L18 3M16 16L6 3",
    ),
    ToolSpec("corners", "C", "M7 5h10l5 14H2zM12 5v14M5 11h14"),
    ToolSpec("ruler", "R", "M2 8h20v8H2zM7 8v4M12 8v4M17 8v4"),
)


def tools_menu(context: ActionContext) -> MenuSpec:
    window = context.window
    actions = (
        *(_tool_action(context.session, tool_spec) for tool_spec in TOOLS),
        ActionSpec("Larger brush", ".", lambda: context.session.tools.resize_brush(1)),
        ActionSpec("Smaller brush", ",", lambda: context.session.tools.resize_brush(-1)),
        ActionSpec("Zoom in", "+ =", lambda: window.label_view.canvas.zoom(ZOOM_FACTOR)),
        ActionSpec("Zoom out", "-", lambda: window.label_view.canvas.zoom(1 / ZOOM_FACTOR)),
        ActionSpec("Brighter", "]", lambda: window.label_view.canvas.brighten(1)),
        ActionSpec("Darker", "[", lambda: window.label_view.canvas.brighten(-1)),
        ActionSpec(
            "Names on shapes",
            "T",
            lambda: window.label_view.canvas.toggle_names(),
            is_checked=lambda: window.label_view.canvas.shows_names,
        ),
        ActionSpec(
            "Search the photos", "Ctrl+F", lambda: window.label_view.photos.search.setFocus()
        ),
    )
    return MenuSpec("Tools", ViewKind.LABEL, actions)


def _tool_action(session: Session, tool_spec: ToolSpec) -> ActionSpec:
    tool = session.tools.by_name[tool_spec.name]
    return ActionSpec(
        tool_spec.name.capitalize(),
        tool_spec.shortcut,
        lambda: session.suggester.activate_tool(tool),
        icon=tool_spec.icon,
        shows_text=False,
        is_checked=lambda: session.tools.current is tool,
    )
