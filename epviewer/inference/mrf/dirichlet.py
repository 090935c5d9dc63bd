"""Dirichlet distributions, fitted by Minka's fixed point (section 5.2)."""

import numpy as np
from scipy.special import digamma, gammaln, polygamma

from epviewer.geometry.arrays import Floats

NEWTON_STEPS = 5
MAX_FIXED_POINT_ITERATIONS = 2000


def inverse_digamma(y: Floats) -> Floats:
    """The z for which digamma(z) is y, by Newton's method from the start in eq. 5.18."""
    z = np.where(y >= -2.22, np.exp(y) + 0.5, -1 / (np.minimum(y, -2.22) - digamma(1)))
    for _ in range(NEWTON_STEPS):
        z = z - (digamma(z) - y) / polygamma(1, z)
    return z


def fit_dirichlet(proportions: Floats, weights: Floats) -> Floats:
    """The most likely parameters for weighted rows of positive proportions."""
    mean_log = np.average(np.log(proportions), axis=0, weights=weights)
    mean = np.average(proportions, axis=0, weights=weights)
    variance = np.average((proportions - mean) ** 2, axis=0, weights=weights)
    # Start from the method of moments.
    precision = (mean * (1 - mean)).sum() / max(variance.sum(), 1e-6) - 1
    alpha: Floats = mean * max(precision, 0.1)
    for _ in range(MAX_FIXED_POINT_ITERATIONS):
        previous = alpha
        alpha = inverse_digamma(digamma(alpha.sum()) + mean_log)
        if np.allclose(alpha, previous, rtol=1e-7, atol=0):
            break
    return alpha


def dirichlet_log_density(proportions: Floats, alphas: Floats) -> Floats:
    """The log density of each row of proportions under each row of alphas: (rows, models)."""
    log_norms = gammaln(alphas.sum(axis=1)) - gammaln(alphas).sum(axis=1)
    # einsum, because a matrix product would wake BLAS's threads, which then spin beside the chains.
    return np.asarray(np.einsum("rk,mk->rm", np.log(proportions), alphas - 1) + log_norms)
