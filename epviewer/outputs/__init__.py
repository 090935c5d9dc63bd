"""The one rule for what a command or a dialog may overwrite."""
