"""A `NetworkModule` that is exported in a moment."""

import numpy as np
import torch

from epviewer.networks.pixels import resize_pixels
from epviewer.networks.runtime.module import NetworkModule, Standardiser


class TinyModule(NetworkModule):
    """One convolution, whose weights are the folder's weights.npy: (channels, 3, 3, 3)."""

    input_shapes = ((1, -1, -1, 3),)

    def __init__(self, folder, gain=1.0):
        super().__init__()
        weights = torch.tensor(gain * np.load(folder / "weights.npy"), dtype=torch.float32)
        self.standardise = Standardiser([0.5] * 3, [0.25] * 3)
        self.convolution = torch.nn.Conv2d(3, len(weights), 3, bias=False)
        self.convolution.weight.data = weights

    def forward(self, images):
        return (self.convolution(self.standardise(images)),)

    def example_inputs(self, picture):
        return (resize_pixels(picture, 32, 24)[None],)
