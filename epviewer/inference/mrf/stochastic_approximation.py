"""Stochastic approximation with the accelerating step size and iterate averaging (section 4.3)."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from epviewer.geometry.arrays import Floats


@dataclass(frozen=True)
class StepSizeSchedule:
    """The step sizes of eq. 4.28, with the dissertation's constants.

    With no `acceleration` it is Robbins-Monro.
    """

    scale: float = 1.0
    acceleration: float = 0.1
    memory: int = 10  # how many recent increments count towards the agreement
    decay: float = 0.5

    def step_sizes(self, iteration: int, agreement: Floats) -> Floats:
        """The step size of each coordinate.

        `agreement` sums the signs of the products of recent consecutive increments.
        """
        return np.asarray(
            self.scale / iteration**self.decay * np.exp(self.acceleration * agreement)
        )


def minimise_stochastically(
    noisy_gradient: Callable[[Floats], Floats],
    start: Floats,
    iterations: int,
    schedule: StepSizeSchedule,
    averaged: bool = True,
) -> Floats:
    """The minimum of a convex loss: the later half of the iterates, averaged as in eq. 4.24."""
    point = start
    increment = np.zeros_like(start)
    signs = deque([np.zeros_like(start)], maxlen=schedule.memory)
    total = np.zeros_like(start)
    total_weight = np.zeros_like(start)
    for iteration in range(1, iterations + 1):
        steps = schedule.step_sizes(iteration, np.sum(signs, axis=0))
        if iteration > iterations // 2:
            total = total + steps * point
            total_weight = total_weight + steps
        moved = point - steps * noisy_gradient(point)
        signs.append(np.sign((moved - point) * increment))
        increment = moved - point
        point = moved
    return total / total_weight if averaged else point
