"""Those parts of the Pursue view's painting that need no run."""

import numpy as np

from epviewer.geometry import annocells
from epviewer.ui import style
from epviewer.ui.pursue import heatmap, layers
from epviewer.ui.pursue.cell_names import cell_address
from epviewer.workspace.pursue.snapshot import OverlayLayer


def test_every_layer_has_a_row_in_the_table():
    assert set(layers.LAYERS) == set(OverlayLayer)


def test_the_combined_heatmap_is_hot_where_the_uncertain_cell_is():
    cell = annocells.LEVEL_STARTS[3] + 4 * 29 + 20
    rows, columns = np.nonzero(
        heatmap.rasterise_cell_values(np.eye(1036)[cell], None, np.ones(1036, bool))
    )
    assert (set(rows), set(columns)) == ({4, 5, 6, 7}, {20, 21, 22, 23})


def test_the_combined_heatmap_is_flat_to_its_edges_where_each_level_is():
    values = np.array([9.0, 4.0, 1.0, 0.2])[annocells.LEVELS]
    grid = heatmap.rasterise_cell_values(values, None, np.ones(1036, bool))
    assert np.allclose(grid, 0.6)


def test_no_two_runners_up_read_alike():
    assert len({*map(cell_address, range(annocells.CELL_COUNT))}) == annocells.CELL_COUNT


def test_eight_categories_have_colours_that_no_annocell_has():
    colours = {style.category_colour(index) for index in range(8)}
    assert len(colours - set(style.LEVEL_COLOURS)) == 8
