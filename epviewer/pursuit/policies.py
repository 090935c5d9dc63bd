"""The question policies: how Entropy Pursuit chooses a step's annocells, under either recipe.

To add one, write a function here, list it in `POLICIES`, and give it a name in `rules`.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from epviewer.geometry.arrays import Bools, Floats, Ints
from epviewer.pursuit.rules import QuestionRule
from epviewer.records.steps import Belief

# Annocells, and the bits expected of each, or None if they were not chosen by a number of bits.
CellChoice = tuple[Ints, Floats | None]


@dataclass(frozen=True, eq=False, kw_only=True)
class PolicyInputs:
    """What a policy has to go on before a step."""

    belief: Belief  # the posterior after the last step
    entropies: Floats  # (cells,): bits, of each annocell's annoint
    unasked: Bools  # (cells,): the annocells that may be chosen
    count: int  # how many to choose: 2, or 1 at the end of an odd budget
    rng: np.random.Generator  # draw only from this, so that a seed gives one run
    most_informative: Callable[[], CellChoice]  # runs the recipe's own search by information


def choose_top_cells(
    gains: Floats, unasked: Bools, count: int, rng: np.random.Generator
) -> CellChoice:
    """The `count` unasked annocells of greatest gain, with ties broken at random."""
    shuffled = rng.permutation(np.flatnonzero(unasked))
    cells = shuffled[np.argsort(-gains[shuffled], kind="stable")[:count]]
    return cells, gains[cells]


def by_entropy(inputs: PolicyInputs) -> CellChoice:
    """The annocells whose annoints are the most uncertain (eq. 2.7)."""
    return choose_top_cells(inputs.entropies, inputs.unasked, inputs.count, inputs.rng)


def by_information(inputs: PolicyInputs) -> CellChoice:
    """The annocells whose answers together tell the most about the scene (eq. 2.3).

    That depends on what the networks are likely to answer, so each recipe works it out itself.
    """
    return inputs.most_informative()


POLICIES: dict[QuestionRule, Callable[[PolicyInputs], CellChoice]] = {
    QuestionRule.ENTROPY: by_entropy,
    QuestionRule.INFORMATION: by_information,
}
