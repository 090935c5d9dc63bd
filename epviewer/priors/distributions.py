"""The two families of one-dimensional distributions from which the priors are built."""

from dataclasses import dataclass

import numpy as np
import scipy  # which loads `special` on first use, so that the window starts without it

from epviewer.geometry.arrays import Floats
from epviewer.util.bounds import NonNegative, Positive
from epviewer.util.stored_names import stored_as


@stored_as("ScaledBeta", low="low", high="high", a="a", b="b")
@dataclass(frozen=True)
class ScaledBeta:
    low: float
    high: float
    a: Positive
    b: Positive

    def __post_init__(self) -> None:
        if not self.low < self.high:
            raise ValueError("low must be less than high")

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        return self.low + (self.high - self.low) * rng.beta(self.a, self.b, count)

    def density(self, values: Floats) -> Floats:
        """Up to a constant."""
        shares = np.clip((values - self.low) / (self.high - self.low), 1e-9, 1 - 1e-9)
        return np.asarray(shares ** (self.a - 1) * (1 - shares) ** (self.b - 1))


@stored_as("VonMises", mean="mean", concentration="concentration")
@dataclass(frozen=True)
class VonMises:
    mean: float  # radians
    concentration: NonNegative  # 0 is uniform

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        return rng.vonmises(self.mean, self.concentration, count)

    def density(self, angles: Floats) -> Floats:
        """Relative to the uniform one."""
        peaked = np.exp(self.concentration * (np.cos(angles - self.mean) - 1))
        return np.asarray(peaked / scipy.special.i0e(self.concentration))
