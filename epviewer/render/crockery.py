"""Plates, cups and food. Each stands on the origin, and its sizes are in metres."""

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.render.meshes import Material, Mesh, lathe, round_corners, tube

IVORY_COLOURS = (0.86, 0.86, 0.84), (0.85, 0.82, 0.74), (0.8, 0.83, 0.86)
GLAZE_COLOURS = (
    *((0.03, 0.08, 0.3), (0.45, 0.05, 0.04), (0.1, 0.27, 0.2), (0.7, 0.45, 0.08)),
    *((0.25, 0.42, 0.55), (0.06, 0.06, 0.07), (0.5, 0.22, 0.1)),
)
# Colour, radius and height.
FOODS = (
    ((0.55, 0.27, 0.07), 0.04, 0.04),  # a roll
    ((0.6, 0.04, 0.02), 0.015, 0.027),  # tomatoes
    ((0.72, 0.52, 0.16), 0.02, 0.026),  # potatoes
    ((0.1, 0.24, 0.03), 0.014, 0.02),  # sprouts
    ((0.8, 0.27, 0.02), 0.034, 0.062),  # an orange
)
WALL_THICKNESS = 0.004


def _glazes(rng: np.random.Generator, coloured_share: float) -> tuple[Floats, Floats]:
    """Of the body, and of its bands."""
    ivory = rng.choice(IVORY_COLOURS)
    glaze = rng.choice(GLAZE_COLOURS)
    if rng.random() < coloured_share:
        return 0.75 * glaze + 0.25 * ivory, glaze
    return ivory, glaze if rng.random() < 0.55 else ivory


def plate(diameter: float, rng: np.random.Generator) -> list[Mesh]:
    """With a flat well and a broad rim."""
    well = rng.uniform(0.6, 0.7)
    high = rng.uniform(0.016, 0.024)
    face = [(1, high), (well + 0.12, 0.72 * high), (well + 0.08, 0.7 * high), (well, 0.006)]
    return _dish(diameter, [*face, (well - 0.06, 0.006)], rng)


def coupe(diameter: float, rng: np.random.Generator) -> list[Mesh]:
    """With no rim: it curves up to its edge."""
    high = rng.uniform(0.016, 0.026)
    return _dish(diameter, [(1, high), (0.9, 0.55 * high), (0.72, 0.006), (0.5, 0.006)], rng)


def _dish(diameter: float, face: list[tuple[float, float]], rng: np.random.Generator) -> list[Mesh]:
    """`face` runs inwards from the edge, in shares of the radius and in metres."""
    radii, heights = round_corners([*face, (0, face[-1][1])], 3)[::-1].T
    shares = np.concatenate([np.linspace(0, 0.5, 3, endpoint=False), np.linspace(0.5, 0.99, 40)])
    upper = np.column_stack([shares, np.interp(shares, radii, heights)])[::-1]
    under = upper[:-4][::-4] - [0, WALL_THICKNESS]
    profile = np.vstack(
        [[(0, 0), (0.48, 0)], under, [(1, upper[0, 1] - WALL_THICKNESS / 2)], upper]
    )
    body, band = _glazes(rng, 0.2)
    outer = rng.uniform(0.93, 1)
    wide = rng.choice([0.025, 0.05, 0.16])
    shares = profile[:, 0]
    banded = (shares > outer - wide) & (shares <= outer)
    banded |= (abs(shares - outer + wide + 0.05) < 0.007) & (rng.random() < 0.5)
    colours = np.where(banded[:, None, None], band, body)
    return [lathe(Material.GLAZE, profile * [diameter / 2, 1], colours)]


def cup(height: float, rng: np.random.Generator) -> list[Mesh]:
    wall = [(0.45, 0), (0.48, 0.06), (0.78, 0.2), (0.96, 0.6), (1, 1)]
    return _handled(wall, rng.uniform(0.04, 0.047), height, rng)


def mug(height: float, rng: np.random.Generator) -> list[Mesh]:
    foot = rng.uniform(0.85, 1)
    wall = [(foot - 0.1, 0), (foot, 0.02), (foot, 0.12), (1, 0.85), (1, 1)]
    return _handled(wall, rng.uniform(0.038, 0.044), height, rng)


def _handled(
    wall: list[tuple[float, float]], radius: float, height: float, rng: np.random.Generator
) -> list[Mesh]:
    outer = round_corners(wall, 3) * [radius, height]
    inner = (outer - [WALL_THICKNESS, 0])[outer[:, 1] > 0.008][::-1]
    lip = radius - WALL_THICKNESS / 2, height + WALL_THICKNESS / 3
    profile = np.vstack([(0, 0), outer, lip, inner, (0, inner[-1, 1])])
    body, band = _glazes(rng, 0.45)
    banded = (abs(profile[:, 1] / height - 0.82) < 0.08) & (np.arange(len(profile)) <= len(outer))
    meshes = [lathe(Material.GLAZE, profile, np.where(banded[:, None, None], band, body))]

    low, high = height * np.array([0.27, 0.82])
    first, last = np.interp([low, high], outer[:, 1], outer[:, 0]) - WALL_THICKNESS / 2
    reach = radius + rng.uniform(0.026, 0.034)
    path = [(first, low), (reach - 0.008, low + 0.004), (reach + 0.004, high + 0.005), (last, high)]
    meshes.append(tube(Material.GLAZE, round_corners(path, 3), 0.0035, 0.006, body))
    if rng.random() < 0.7:
        level = height * rng.uniform(0.65, 0.85)
        edge = np.interp(level, outer[:, 1], outer[:, 0]) - WALL_THICKNESS / 2
        drink = np.array([0.03, 0.012, 0.004]) * rng.choice([1, 3, 12])
        meshes.append(lathe(Material.GLAZE, np.array([(edge, level), (0, level)]), drink))
    return meshes


def food(reach: float, rng: np.random.Generator) -> list[Mesh]:
    """A few pieces within this distance of the origin."""
    turns = np.linspace(0, np.pi, 12)
    pieces = []
    taken = list[tuple[complex, float]]()
    for number in rng.choice(len(FOODS), 2):
        colour, radius, height = FOODS[number]
        for _ in range(round(0.12 / radius)):
            place = max(reach - radius, 0) * rng.random() ** 0.5 * np.exp(2j * np.pi * rng.random())
            if all(abs(place - other) > 0.9 * (radius + size) for other, size in taken):
                taken.append((place, radius))
                profile = np.column_stack([np.sin(turns), (1 - np.cos(turns)) / 2])
                mottled = np.multiply(colour, rng.uniform(0.8, 1.15, (len(turns), 20, 1)))
                piece = lathe(Material.MATTE, profile * [radius, height], mottled, 20)
                pieces.append(piece.transformed(place.real, place.imag))
    return pieces
