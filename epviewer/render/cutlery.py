"""Forks, knives and spoons. Each lies along x, about the origin, with its head towards +x."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from epviewer.render.meshes import LinearColour, Material, Mesh, loft_rings, round_corners

HANDLE_COLOURS = (0.02, 0.02, 0.02), (0.12, 0.045, 0.015)

# In shares of the length: x from the handle's end, y, z, half the width, half the thickness, and
# how far the middle sinks below the edges.
CrossSection = tuple[float, float, float, float, float, float]


def fork(length: float, rng: np.random.Generator) -> list[Mesh]:
    half = rng.uniform(0.06, 0.07)
    steel = _steel(rng)
    head: list[CrossSection] = [
        (0.67, 0, 0.04, 0.025, 0.006, 0),
        (0.72, 0, 0.018, half, 0.005, 0.004),
        (0.78, 0, 0.009, half, 0.005, 0.004),
        (0.795, 0, 0.009, half, 0.001, 0.004),
    ]
    meshes = [_loft([*_handle(rng), *head], length, steel)]
    for y in np.linspace(-1, 1, 4) * (half - 0.011):
        tine: list[CrossSection] = [
            (0.77, y, 0.008, 0.011, 0.004, 0),
            (0.86, y, 0.008, 0.01, 0.004, 0),
            (0.95, 0.93 * y, 0.028, 0.007, 0.003, 0),
            (1, 0.88 * y, 0.048, 0.002, 0.001, 0),
        ]
        meshes.append(_loft(tine, length, steel))
    return meshes


def spoon(length: float, rng: np.random.Generator) -> list[Mesh]:
    half = rng.uniform(0.095, 0.12)
    bowl: list[CrossSection] = [
        (0.67, 0, 0.046, 0.018, 0.005, 0),
        (0.71, 0, 0.042, 0.7 * half, 0.003, 0.018),
        (0.8, 0, 0.042, 1.08 * half, 0.003, 0.042),
        (0.92, 0, 0.044, 0.88 * half, 0.003, 0.032),
        (0.99, 0, 0.047, 0.42 * half, 0.003, 0.008),
        (1, 0, 0.048, 0.001, 0.001, 0),
    ]
    return [_loft([*_handle(rng), *bowl], length, _steel(rng))]


def knife(length: float, rng: np.random.Generator) -> list[Mesh]:
    grip = rng.uniform(0.032, 0.042)
    half = rng.uniform(0.04, 0.05)
    steel = _steel(rng)
    handle: list[CrossSection] = [
        (0, 0, 0.017, 0.001, 0.001, 0),
        (0.005, 0, 0.017, grip, 0.015, 0),
        (0.12, 0, 0.017, grip, 0.017, 0),
        (0.42, 0, 0.015, 0.026, 0.013, 0),
        (0.5, 0, 0.014, 0.028, 0.013, 0),
        (0.505, 0, 0.014, 0.001, 0.001, 0),
    ]
    edges = (0.48, 0.02), (0.52, 0.026), (0.55, half), (0.75, half), (0.92, 0.8 * half)
    blade: list[CrossSection] = [
        (x, wide - 0.026, 0.018 - 0.012 * x, wide, 0.004, 0) for x, wide in edges
    ]
    blade += [(0.99, -0.006, 0.006, 0.4 * half, 0.002, 0), (1, -0.01, 0.006, 0.001, 0.001, 0)]
    held = _loft(handle, length, steel)
    if rng.random() < 0.3:
        held = replace(_loft(handle, length, rng.choice(HANDLE_COLOURS)), material=Material.GLAZE)
    return [held, _loft(blade, length, steel)]


def _steel(rng: np.random.Generator) -> LinearColour:
    return np.asarray(rng.uniform(0.5, 0.68) * np.array([1, 0.98, 0.94]))


def _handle(rng: np.random.Generator) -> list[CrossSection]:
    half = rng.uniform(0.036, 0.055)
    widest = rng.uniform(0.06, 0.16)
    return [
        (0, 0, 0.007, 0.001, 0.001, 0),
        (0.005, 0, 0.007, 0.7 * half, 0.006, 0),
        (widest, 0, 0.01, half, 0.008, 0),
        (0.35, 0, 0.032, 0.025, 0.008, 0),
        (0.58, 0, 0.058, 0.014, 0.008, 0),
    ]


def _loft(stations: Sequence[CrossSection], length: float, colour: LinearColour) -> Mesh:
    x, y, z, wide, thick, sunk = round_corners(stations).T[..., None]
    turns = np.linspace(0, 2 * np.pi, 20, endpoint=False)
    cos, sin = np.cos(turns), np.sin(turns)
    rings = np.broadcast_arrays(x - 0.5, y + wide * cos, z + thick * sin - sunk * sin**2)
    return loft_rings(Material.STEEL, length * np.stack(rings, axis=-1), colour)
