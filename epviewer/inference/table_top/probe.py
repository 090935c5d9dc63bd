"""How much each part of a photo looks like a table's top, by the segmenter's own features.

The segmenter's masks join a top to its legs, apron or drape, but its features tell them apart.
A small network reads them, cell by cell. `scripts/fit_top_probe.py` fits it.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
import scipy
from safetensors.numpy import load_file

from epviewer.geometry.arrays import Floats
from epviewer.geometry.frame import Frame
from epviewer.records.masks import MaskReading
from epviewer.util.files import resource_path

PROBE_FILE = "top_probe.safetensors"
CONTEXT_SIDE = 13  # cells of the features: the square round a cell that it is judged with


@dataclass(frozen=True, eq=False)
class TopProbe:
    """A perceptron with one hidden layer. It takes a cell's features and their mean around it."""

    cell_weights: Floats  # (hidden units, channels), like the next
    context_weights: Floats
    hidden_biases: Floats  # (hidden units,), like the next
    output_weights: Floats
    output_bias: Floats  # (1,)

    def read(self, features: Floats, frame: Frame) -> MaskReading:
        """The log odds of being on a top, from features (channels, rows, columns) of a photo."""
        hidden = np.tensordot(self.cell_weights, features, axes=1)
        hidden += context_means(np.tensordot(self.context_weights, features, axes=1))
        hidden += self.hidden_biases[:, None, None]
        log_odds = np.tensordot(self.output_weights, hidden.clip(0), axes=1) + self.output_bias
        return MaskReading(logits=log_odds, region=frame.pixel_box, score=1.0)


@cache
def shipped_probe() -> TopProbe:
    """The probe that was fitted to the built-in segmenter."""
    return TopProbe(**load_file(resource_path(PROBE_FILE)))


def context_means(maps: Floats) -> Floats:
    """The mean around each cell of maps (channels, rows, columns)."""
    return np.asarray(scipy.ndimage.uniform_filter(maps, CONTEXT_SIDE, axes=(1, 2)))
