"""The accelerating step size (eq. 4.28) against plain Robbins-Monro and Polyak averaging.

    python benchmarks/optimiser.py

Each method gets the same number of gradients, at three scales of the step. Errors are root mean
squares over the seeds, as shares of the starting error.
"""

import numpy as np

from epviewer.geometry.table_shape import TableShape
from epviewer.inference.mrf.learning import QUICK_SCHEDULE, STEP_SIZE_SCHEDULE, build_field_gradient
from epviewer.inference.mrf.stochastic_approximation import (
    StepSizeSchedule,
    minimise_stochastically,
)
from epviewer.priors.parameters import default_priors

ITERATIONS = 300
METHODS = {  # the step size but for its scale, and whether the iterates are averaged
    "Robbins-Monro, 1/n": ({"acceleration": 0, "decay": 1}, False),
    "Robbins-Monro, 1/sqrt n": ({"acceleration": 0}, False),
    "Polyak": ({"acceleration": 0}, True),
    "accelerating": ({}, True),
}


def quadratic(seed):
    """Its curvatures span a factor of 100, and the minimum is known."""
    rng = np.random.default_rng(seed)
    curvatures = np.geomspace(0.01, 1, 50)
    return (
        lambda point: curvatures * (point - 1) + rng.normal(0, 0.05, 50),
        np.zeros(50),
        lambda point: np.linalg.norm(point - 1),
    )


def field(seed):
    """The field of a table 0.9 m square. The error is the size of its mean gradient."""
    priors = default_priors()
    rng = np.random.default_rng(seed)
    gradient, start = build_field_gradient(
        priors.field_layout(TableShape(0.9, 0.9)), priors, QUICK_SCHEDULE, rng
    )
    return (
        gradient,
        start,
        lambda point: np.linalg.norm(np.mean([gradient(point) for _ in range(400)], axis=0)),
    )


def main():
    for problem, seeds, scale in ((quadratic, 20, 1.0), (field, 3, STEP_SIZE_SCHEDULE.scale)):
        scales = scale * np.array([0.1, 1, 3])
        problems = list(map(problem, range(seeds)))
        first = np.array([error(start) for _, start, error in problems])
        print(f"\n| {problem.__name__} |", " | ".join(f"scale {s:g}" for s in scales), "|")
        print("| --- " * 4 + "|")
        for name, (options, averaged) in METHODS.items():
            errors = [
                [
                    error(
                        minimise_stochastically(
                            gradient, start, ITERATIONS, StepSizeSchedule(own, **options), averaged
                        )
                    )
                    for gradient, start, error in problems
                ]
                for own in scales
            ]
            shares = np.sqrt(np.mean((errors / first) ** 2, axis=1))
            print(f"| {name} |", " | ".join(f"{share:.3f}" for share in shares), "|", flush=True)


if __name__ == "__main__":
    main()
