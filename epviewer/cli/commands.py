"""The list of commands, which can be read without importing Typer or any of them."""

# By each command's name: its module in `cli.arguments`, and its function there.
COMMANDS = {
    "open": "window:open_window",
    "detect": "detect:detect",
    "suggest": "suggest:suggest",
    "evaluate": "evaluate:evaluate",
    "figure": "figure:figure",
    "train": "train:train",
    "import": "labels:import_labels",
    "export": "labels:export",
    "check": "labels:check",
    "history": "history:history",
    "undo": "history:undo",
    "redo": "history:redo",
    "restore": "history:restore",
    "calibrate": "labels:calibrate",
    "synth": "synth:synth",
    "doctor": "doctor:doctor",
}
