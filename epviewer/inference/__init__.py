"""Likelihoods and every compiled chain. The only package that imports numba."""
