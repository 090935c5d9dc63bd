"""Plates, cups and food. Each stands on the origin, and its sizes are in metres."""

from typing import NamedTuple

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.render.meshes import LinearColour, Material, Mesh, lathe, round_corners, tube


class Food(NamedTuple):
    colour: LinearColour
    radius: float
    height: float


IVORY_COLOURS = (0.86, 0.86, 0.84), (0.85, 0.82, 0.74), (0.8, 0.83, 0.86)
GLAZE_COLOURS = (
    (0.03, 0.08, 0.3),
    (0.45, 0.05, 0.04),
    (0.1, 0.27, 0.2),
    (0.7, 0.45, 0.08),
    (0.25, 0.42, 0.55),
    (0.06, 0.06, 0.07),
    (0.5, 0.22, 0.1),
)
FOODS = (
    Food((0.55, 0.27, 0.07), radius=0.04, height=0.04),  # a roll
    Food((0.6, 0.04, 0.02), radius=0.015, height=0.027),  # tomatoes
    Food((0.72, 0.52, 0.16), radius=0.02, height=0.026),  # potatoes
    Food((0.1, 0.24, 0.03), radius=0.014, height=0.02),  # sprouts
    Food((0.8, 0.27, 0.02), radius=0.034, height=0.062),  # an orange
)
FOOD_SEGMENTS = 20  # round the lathe
WALL_THICKNESS = 0.004
WELL_HEIGHT = 0.006  # of the middle of a plate
FILLED_CUP_PROBABILITY = 0.7


def plate(diameter: float, rng: np.random.Generator) -> list[Mesh]:
    """A plate with a flat well and a broad rim."""
    well = rng.uniform(0.6, 0.7)  # of the radius
    height = rng.uniform(0.016, 0.024)
    face = [
        (1, height),
        (well + 0.12, 0.72 * height),
        (well + 0.08, 0.7 * height),
        (well, WELL_HEIGHT),
        (well - 0.06, WELL_HEIGHT),
    ]
    return _dish(diameter, face, rng)


def coupe(diameter: float, rng: np.random.Generator) -> list[Mesh]:
    """A plate with no rim, which curves up to its edge."""
    height = rng.uniform(0.016, 0.026)
    face = [(1, height), (0.9, 0.55 * height), (0.72, WELL_HEIGHT), (0.5, WELL_HEIGHT)]
    return _dish(diameter, face, rng)


def cup(height: float, rng: np.random.Generator) -> list[Mesh]:
    """A cup that narrows to a small foot."""
    wall = [(0.45, 0), (0.48, 0.06), (0.78, 0.2), (0.96, 0.6), (1, 1)]
    return _vessel_with_handle(wall, rng.uniform(0.04, 0.047), height, rng)


def mug(height: float, rng: np.random.Generator) -> list[Mesh]:
    """A cup with a nearly straight wall."""
    foot = rng.uniform(0.85, 1)  # of the radius
    wall = [(foot - 0.1, 0), (foot, 0.02), (foot, 0.12), (1, 0.85), (1, 1)]
    return _vessel_with_handle(wall, rng.uniform(0.038, 0.044), height, rng)


def food(max_distance: float, rng: np.random.Generator) -> list[Mesh]:
    """A few pieces of up to two foods, within `max_distance` of the origin."""
    angles = np.linspace(0, np.pi, 12)
    unit_profile = np.column_stack([np.sin(angles), (1 - np.cos(angles)) / 2])
    meshes = []
    occupied: list[tuple[complex, float]] = []  # each piece's position, as x + iy, and radius
    for index in rng.choice(len(FOODS), 2):
        colour, radius, height = FOODS[index]
        for _ in range(round(0.12 / radius)):
            distance = max(max_distance - radius, 0) * rng.random() ** 0.5
            position = distance * np.exp(2j * np.pi * rng.random())
            if any(abs(position - centre) <= 0.9 * (radius + size) for centre, size in occupied):
                continue
            occupied.append((position, radius))
            mottled = np.multiply(colour, rng.uniform(0.8, 1.15, (len(angles), FOOD_SEGMENTS, 1)))
            mesh = lathe(Material.MATTE, unit_profile * [radius, height], mottled, FOOD_SEGMENTS)
            meshes.append(mesh.transformed(position.real, position.imag))
    return meshes


def _glazes(rng: np.random.Generator, coloured_probability: float) -> tuple[Floats, Floats]:
    """The colour of the body, and that of its bands."""
    ivory = rng.choice(IVORY_COLOURS)
    glaze = rng.choice(GLAZE_COLOURS)
    if rng.random() < coloured_probability:
        return 0.75 * glaze + 0.25 * ivory, glaze
    if rng.random() < 0.55:
        return ivory, glaze
    return ivory, ivory


def _dish(diameter: float, face: list[tuple[float, float]], rng: np.random.Generator) -> list[Mesh]:
    """A plate with this upper face: fractions of the radius and heights, from the edge inwards."""
    centre = (0, face[-1][1])
    face_radii, face_heights = round_corners([*face, centre], 3)[::-1].T
    # Bands are colours of vertices, so the outer half needs many rings.
    radii = np.concatenate([np.linspace(0, 0.5, 3, endpoint=False), np.linspace(0.5, 0.99, 40)])
    upper_side = np.column_stack([radii, np.interp(radii, face_radii, face_heights)])[::-1]
    underside = upper_side[:-4][::-4] - [0, WALL_THICKNESS]
    foot = [(0, 0), (0.48, 0)]
    lip = (1, upper_side[0, 1] - WALL_THICKNESS / 2)
    profile = np.vstack([foot, underside, lip, upper_side])

    body_colour, band_colour = _glazes(rng, coloured_probability=0.2)
    band_edge = rng.uniform(0.93, 1)
    band_width = rng.choice([0.025, 0.05, 0.16])
    ring_radii = profile[:, 0]
    in_band = (ring_radii > band_edge - band_width) & (ring_radii <= band_edge)
    if rng.random() < 0.5:  # a thin line inside the band
        in_band |= abs(ring_radii - band_edge + band_width + 0.05) < 0.007
    colours = np.where(in_band[:, None, None], band_colour, body_colour)
    return [lathe(Material.GLAZE, profile * [diameter / 2, 1], colours)]


def _vessel_with_handle(
    wall: list[tuple[float, float]], radius: float, height: float, rng: np.random.Generator
) -> list[Mesh]:
    """A cup's body, handle and drink. `wall` is in fractions of the radius and of the height."""
    outer = round_corners(wall, 3) * [radius, height]
    inner = (outer - [WALL_THICKNESS, 0])[outer[:, 1] > 0.008][::-1]
    lip = (radius - WALL_THICKNESS / 2, height + WALL_THICKNESS / 3)
    profile = np.vstack([(0, 0), outer, lip, inner, (0, inner[-1, 1])])
    body_colour, band_colour = _glazes(rng, coloured_probability=0.45)
    is_outside = np.arange(len(profile)) <= len(outer)
    in_band = (abs(profile[:, 1] / height - 0.82) < 0.08) & is_outside
    colours = np.where(in_band[:, None, None], band_colour, body_colour)
    meshes = [lathe(Material.GLAZE, profile, colours)]

    low, high = height * np.array([0.27, 0.82])  # where the handle meets the wall
    low_x, high_x = np.interp([low, high], outer[:, 1], outer[:, 0]) - WALL_THICKNESS / 2
    far_x = radius + rng.uniform(0.026, 0.034)
    handle = [
        (low_x, low),
        (far_x - 0.008, low + 0.004),
        (far_x + 0.004, high + 0.005),
        (high_x, high),
    ]
    meshes.append(tube(Material.GLAZE, round_corners(handle, 3), 0.0035, 0.006, body_colour))

    if rng.random() < FILLED_CUP_PROBABILITY:
        level = height * rng.uniform(0.65, 0.85)
        drink_radius = np.interp(level, outer[:, 1], outer[:, 0]) - WALL_THICKNESS / 2
        drink_colour = np.array([0.03, 0.012, 0.004]) * rng.choice([1, 3, 12])
        surface = np.array([(drink_radius, level), (0, level)])
        meshes.append(lathe(Material.GLAZE, surface, drink_colour))
    return meshes
