"""Samples of the networks' outputs and of their data models, to compare side by side."""

from dataclasses import dataclass

from epviewer.geometry.arrays import Floats


@dataclass(frozen=True, eq=False)
class OutputSamples:
    """A network's outputs for one true state of an annocell, and draws from their data model."""

    truth: str  # that state's name
    real: Floats  # one row of proportions each, as the data model sees them
    sampled: Floats


@dataclass(frozen=True, eq=False)
class DataModelSamples:
    """The `OutputSamples` of CatNet and of ScaleNet (section 5.2)."""

    classes: list[str]  # CatNet's
    categories: list[OutputSamples]  # by annoint
    scales: list[OutputSamples]  # by scale case
