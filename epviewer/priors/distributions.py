"""The two families of one-dimensional distributions from which the priors are built."""

from dataclasses import dataclass

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.util.bounds import NonNegative, Positive
from epviewer.util.stored_names import stored_as

_END_MARGIN = 1e-9  # keeps a beta density finite and above zero at the ends of its range


@stored_as("ScaledBeta", low="low", high="high", a="a", b="b")
@dataclass(frozen=True)
class ScaledBeta:
    """The distribution Beta(a, b), stretched from 0 to 1 onto `low` to `high`."""

    low: float
    high: float
    a: Positive
    b: Positive

    def __post_init__(self) -> None:
        if not self.low < self.high:
            raise ValueError("low must be less than high")

    @property
    def mean(self) -> float:
        return self.low + (self.high - self.low) * self.a / (self.a + self.b)

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        return self.low + (self.high - self.low) * rng.beta(self.a, self.b, count)

    def density(self, values: Floats) -> Floats:
        """The density at each value, up to a constant."""
        fractions = (values - self.low) / (self.high - self.low)
        fractions = np.clip(fractions, _END_MARGIN, 1 - _END_MARGIN)
        return np.asarray(fractions ** (self.a - 1) * (1 - fractions) ** (self.b - 1))


@stored_as("VonMises", mean="mean", concentration="concentration")
@dataclass(frozen=True)
class VonMises:
    """The circle's counterpart of a Gaussian, for angles."""

    mean: float  # radians
    concentration: NonNegative  # 0 is uniform

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        return rng.vonmises(self.mean, self.concentration, count)

    def density(self, angles: Floats) -> Floats:
        """The density at each angle, relative to the uniform one."""
        from scipy.special import i0e  # the window starts without SciPy

        relative_to_peak = np.exp(self.concentration * (np.cos(angles - self.mean) - 1))
        return np.asarray(relative_to_peak / i0e(self.concentration))
