"""The accelerating step size (eq. 4.28) against plain Robbins-Monro and Polyak averaging.

    python benchmarks/optimiser.py

Each method gets the same number of gradients, at three scales of the step. Errors are root mean
squares over the seeds, as shares of the starting error.
"""

import numpy as np

from epviewer.geometry.tops import Top
from epviewer.inference.approximation import StepSize, approximate
from epviewer.inference.field_learning import QUICK, STEP_SIZE, field_problem
from epviewer.priors.parameters import shipped_priors

ITERATIONS = 300
METHODS = {  # the step size but for its scale, and whether the iterates are averaged
    "Robbins-Monro, 1/n": ({"acceleration": 0, "decay": 1}, False),
    "Robbins-Monro, 1/sqrt n": ({"acceleration": 0}, False),
    "Polyak": ({"acceleration": 0}, True),
    "accelerating": ({}, True),
}


def quadratic(seed):
    """Its curvatures span a factor of 100, and the minimum is known."""
    rng, curvatures = np.random.default_rng(seed), np.geomspace(0.01, 1, 50)
    return (
        lambda point: curvatures * (point - 1) + rng.normal(0, 0.05, 50),
        np.zeros(50),
        lambda point: np.linalg.norm(point - 1),
    )


def field(seed):
    """The field of a table 0.9 m square. The error is the size of its mean gradient."""
    priors, rng = shipped_priors(), np.random.default_rng(seed)
    gradient, start = field_problem(priors.field_layout(Top(0.9, 0.9)), priors, QUICK, rng)
    return (
        gradient,
        start,
        lambda point: np.linalg.norm(np.mean([gradient(point) for _ in range(400)], axis=0)),
    )


def main():
    for problem, seeds, scale in ((quadratic, 20, 1.0), (field, 3, STEP_SIZE.scale)):
        scales, problems = scale * np.array([0.1, 1, 3]), list(map(problem, range(seeds)))
        first = np.array([error(start) for _, start, error in problems])
        print(f"\n| {problem.__name__} |", " | ".join(f"scale {s:g}" for s in scales), "|")
        print("| --- " * 4 + "|")
        for name, (options, averaged) in METHODS.items():
            errors = [
                [
                    error(
                        approximate(gradient, start, ITERATIONS, StepSize(own, **options), averaged)
                    )
                    for gradient, start, error in problems
                ]
                for own in scales
            ]
            shares = np.sqrt(np.mean((errors / first) ** 2, axis=1))
            print(f"| {name} |", " | ".join(f"{share:.3f}" for share in shares), "|", flush=True)


if __name__ == "__main__":
    main()
