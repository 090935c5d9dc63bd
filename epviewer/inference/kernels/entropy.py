"""The entropy by which both recipes describe what is still unknown."""

import numpy as np
import scipy.special

from epviewer.geometry.arrays import Floats


def entropy_bits(marginals: Floats) -> Floats:
    """The entropy in bits of each distribution along the last axis."""
    return np.asarray(scipy.special.entr(marginals).sum(axis=-1) / np.log(2))
