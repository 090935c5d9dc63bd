"""Samples of the networks' outputs and of their data models, for looking at side by side."""

from dataclasses import dataclass

from epviewer.geometry.arrays import Floats


@dataclass(frozen=True, eq=False)
class OutputSamples:
    truth: str
    real: Floats  # one row of proportions each, as the data model sees them
    sampled: Floats


@dataclass(frozen=True, eq=False)
class DataModelSamples:
    classes: list[str]  # CatNet's
    categories: list[OutputSamples]  # by annoint
    scales: list[OutputSamples]  # by scale case
