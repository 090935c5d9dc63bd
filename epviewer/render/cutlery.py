"""Forks, knives and spoons. Each lies along x, about the origin, with its head towards +x."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from epviewer.render.meshes import LinearColour, Material, Mesh, loft_rings, round_corners

HANDLE_COLOURS = (0.02, 0.02, 0.02), (0.12, 0.045, 0.015)
DARK_HANDLE_PROBABILITY = 0.3  # of a knife
RING_POINTS = 20  # round a cross-section

# An ellipse across a utensil. In fractions of the length: x from the handle's end, y, z, half the
# width, half the thickness, and how far the middle sinks below the edges.
CrossSection = tuple[float, float, float, float, float, float]


def fork(length: float, rng: np.random.Generator) -> list[Mesh]:
    """A fork: one mesh for its handle and head, and one for each of four tines."""
    half_width = rng.uniform(0.06, 0.07)
    steel = _steel_colour(rng)
    head: list[CrossSection] = [
        (0.67, 0, 0.04, 0.025, 0.006, 0),
        (0.72, 0, 0.018, half_width, 0.005, 0.004),
        (0.78, 0, 0.009, half_width, 0.005, 0.004),
        (0.795, 0, 0.009, half_width, 0.001, 0.004),
    ]
    meshes = [_loft([*_flat_handle(rng), *head], length, steel)]
    for y in np.linspace(-1, 1, 4) * (half_width - 0.011):
        tine: list[CrossSection] = [
            (0.77, y, 0.008, 0.011, 0.004, 0),
            (0.86, y, 0.008, 0.01, 0.004, 0),
            (0.95, 0.93 * y, 0.028, 0.007, 0.003, 0),
            (1, 0.88 * y, 0.048, 0.002, 0.001, 0),
        ]
        meshes.append(_loft(tine, length, steel))
    return meshes


def spoon(length: float, rng: np.random.Generator) -> list[Mesh]:
    """A spoon in one piece, with its bowl open upwards."""
    half_width = rng.uniform(0.095, 0.12)
    bowl: list[CrossSection] = [
        (0.67, 0, 0.046, 0.018, 0.005, 0),
        (0.71, 0, 0.042, 0.7 * half_width, 0.003, 0.018),
        (0.8, 0, 0.042, 1.08 * half_width, 0.003, 0.042),
        (0.92, 0, 0.044, 0.88 * half_width, 0.003, 0.032),
        (0.99, 0, 0.047, 0.42 * half_width, 0.003, 0.008),
        (1, 0, 0.048, 0.001, 0.001, 0),
    ]
    return [_loft([*_flat_handle(rng), *bowl], length, _steel_colour(rng))]


def knife(length: float, rng: np.random.Generator) -> list[Mesh]:
    """A knife: a mesh for its handle, which is of steel or dark, and one for its blade."""
    handle_half_width = rng.uniform(0.032, 0.042)
    half_width = rng.uniform(0.04, 0.05)
    steel = _steel_colour(rng)
    handle: list[CrossSection] = [
        (0, 0, 0.017, 0.001, 0.001, 0),
        (0.005, 0, 0.017, handle_half_width, 0.015, 0),
        (0.12, 0, 0.017, handle_half_width, 0.017, 0),
        (0.42, 0, 0.015, 0.026, 0.013, 0),
        (0.5, 0, 0.014, 0.028, 0.013, 0),
        (0.505, 0, 0.014, 0.001, 0.001, 0),
    ]
    half_widths = {
        0.48: 0.02,
        0.52: 0.026,
        0.55: half_width,
        0.75: half_width,
        0.92: 0.8 * half_width,
    }
    # The back of the blade is straight, so its middle moves as it widens.
    blade: list[CrossSection] = [
        (x, half - 0.026, 0.018 - 0.012 * x, half, 0.004, 0) for x, half in half_widths.items()
    ]
    blade.append((0.99, -0.006, 0.006, 0.4 * half_width, 0.002, 0))
    blade.append((1, -0.01, 0.006, 0.001, 0.001, 0))
    if rng.random() < DARK_HANDLE_PROBABILITY:
        handle_mesh = _loft(handle, length, rng.choice(HANDLE_COLOURS))
        handle_mesh = replace(handle_mesh, material=Material.GLAZE)
    else:
        handle_mesh = _loft(handle, length, steel)
    return [handle_mesh, _loft(blade, length, steel)]


def _steel_colour(rng: np.random.Generator) -> LinearColour:
    return np.asarray(rng.uniform(0.5, 0.68) * np.array([1, 0.98, 0.94]))


def _flat_handle(rng: np.random.Generator) -> list[CrossSection]:
    half_width = rng.uniform(0.036, 0.055)
    widest_x = rng.uniform(0.06, 0.16)
    return [
        (0, 0, 0.007, 0.001, 0.001, 0),
        (0.005, 0, 0.007, 0.7 * half_width, 0.006, 0),
        (widest_x, 0, 0.01, half_width, 0.008, 0),
        (0.35, 0, 0.032, 0.025, 0.008, 0),
        (0.58, 0, 0.058, 0.014, 0.008, 0),
    ]


def _loft(sections: Sequence[CrossSection], length: float, colour: LinearColour) -> Mesh:
    """A smooth steel surface through the cross-sections, centred on the origin."""
    x, y, z, half_width, half_thickness, hollow = round_corners(sections).T[..., None]
    angles = np.linspace(0, 2 * np.pi, RING_POINTS, endpoint=False)
    cos, sin = np.cos(angles), np.sin(angles)
    ring_y = y + half_width * cos
    ring_z = z + half_thickness * sin - hollow * sin**2
    rings = np.stack(np.broadcast_arrays(x - 0.5, ring_y, ring_z), axis=-1)
    return loft_rings(Material.STEEL, length * rings, colour)
