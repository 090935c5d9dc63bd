"""What an annocell is called in the cards."""

from epviewer.geometry import annocells

POSITION_NAMES = (
    ("top left", "top", "top right"),
    ("left", "middle", "right"),
    ("bottom left", "bottom", "bottom right"),
)


def cell_name(cell: int) -> str:
    """An annocell's level and rough position, such as "level 2, top left"."""
    level = annocells.LEVELS[cell]
    if level == 0:
        return "level 0, the whole photo"
    cells_per_row = annocells.CELLS_PER_ROW[level]
    row = int((annocells.ROWS[cell] + 0.5) * 3 // cells_per_row)
    column = int((annocells.COLUMNS[cell] + 0.5) * 3 // cells_per_row)
    return f"level {level}, {POSITION_NAMES[row][column]}"


def cell_address(cell: int) -> str:
    """An annocell's level, row and column. Unlike its name, this tells it from its neighbours."""
    level = annocells.LEVELS[cell]
    if level == 0:
        return cell_name(cell)
    return f"level {level}, row {annocells.ROWS[cell] + 1}, col {annocells.COLUMNS[cell] + 1}"
