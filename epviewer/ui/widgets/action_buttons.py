"""How a view gets buttons for the window's actions without knowing the window."""

from typing import Protocol

from PySide6.QtWidgets import QToolButton


class ActionButtons(Protocol):
    """A maker of buttons that run the menus' actions, and are enabled when those are."""

    def create_button(self, title: str, text: str | None = None) -> QToolButton:
        """Return a button for the action called `title`. It shows `text`, or else the icon."""
