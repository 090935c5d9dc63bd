"""Things on a laid table that are not tableware, though most look like it.

Each stands on the origin, and its sizes are in metres.
"""

from dataclasses import replace

import numpy as np

from epviewer.geometry import polygons
from epviewer.render.crockery import GLAZE_COLOURS, IVORY_COLOURS
from epviewer.render.meshes import Material, Mesh, lathe, round_corners, slab, tube
from epviewer.render.textures import CLOTH_COLOURS, LINEN_COLOUR, WOOD_COLOURS

BRASS_COLOUR = 0.75, 0.55, 0.22
STEEL_COLOUR = 0.6, 0.59, 0.56
WAX_COLOURS = (0.85, 0.8, 0.62), (0.85, 0.85, 0.8), (0.5, 0.03, 0.03)
STRAW_COLOURS = (0.55, 0.38, 0.16), (0.36, 0.2, 0.08), (0.7, 0.64, 0.5)
STALK_COLOUR = 0.05, 0.18, 0.03
PETAL_COLOURS = (0.7, 0.03, 0.06), (0.85, 0.6, 0.04), (0.85, 0.8, 0.75), (0.7, 0.2, 0.4)
BUD_PROFILE = (0, 0), (0.02, 0.002), (0.023, 0.025), (0.012, 0.048), (0, 0.04)
FLOWERS_PROBABILITY = 0.6  # of a vase
MAT_RINGS = 24


def vase(height: float, rng: np.random.Generator) -> list[Mesh]:
    """A vase with a neck like a bottle's. Some hold tulips, which rise above `height`."""
    neck = rng.uniform(0.3, 0.45)
    wall = [(0, 0), (0.7, 0), (1, 0.15), (1, 0.45), (neck, 0.72), (neck, 0.92), (neck + 0.15, 1)]
    mouth = [(neck - 0.08, 0.93), (0, 0.9)]
    profile = np.vstack([round_corners(wall), mouth]) * [rng.uniform(0.04, 0.052), height]
    meshes = [lathe(Material.GLAZE, profile, rng.choice([*GLAZE_COLOURS, *IVORY_COLOURS]))]
    if rng.random() < FLOWERS_PROBABILITY:
        petal_colour = rng.choice(PETAL_COLOURS)
        for angle in rng.uniform(0, 2 * np.pi, 6):
            reach = rng.uniform(0.02, 0.08)
            tip_z = height + rng.uniform(0.06, 0.14)
            path = round_corners([(0, 0.8 * height), (0.004, height + 0.03), (reach, tip_z)])
            stalk = tube(Material.MATTE, path, 0.002, 0.002, STALK_COLOUR)
            bud = lathe(Material.MATTE, round_corners(BUD_PROFILE), petal_colour, 12)
            flower = stalk, bud.transformed(reach, 0, tip_z - 0.004)
            meshes += [part.transformed(0, 0, angle=angle) for part in flower]
    return meshes


def candlestick(height: float, rng: np.random.Generator) -> list[Mesh]:
    """A taper in a brass holder, which has a foot and a stem like a wine glass's."""
    holder_height = height * rng.uniform(0.35, 0.5)
    wall = [(0, 0), (1, 0), (1, 0.04), (0.15, 0.14), (0.15, 0.7), (0.45, 0.8), (0.4, 1), (0, 1)]
    holder = round_corners(wall) * [0.04, holder_height]
    taper = np.array([(0.011, holder_height - 0.005), (0.008, height - 0.01), (0, height)])
    return [
        lathe(Material.STEEL, holder, BRASS_COLOUR),
        lathe(Material.MATTE, taper, rng.choice(WAX_COLOURS)),
    ]


def pillar_candle(height: float, rng: np.random.Generator) -> list[Mesh]:
    """A thick candle with a sunken top, as wide as a tumbler."""
    wall = [(0, 0), (1, 0), (1, 0.03), (1, 0.97), (1, 1), (0.85, 1), (0.7, 0.92), (0, 0.9)]
    profile = round_corners(wall) * [rng.uniform(0.03, 0.04), height]
    wick = np.array([(0.001, 0.88 * height), (0.001, height), (0, height)])
    return [
        lathe(Material.MATTE, profile, rng.choice(WAX_COLOURS)),
        lathe(Material.MATTE, wick, (0.01, 0.01, 0.01)),
    ]


def pepper_mill(height: float, rng: np.random.Generator) -> list[Mesh]:
    """A turned wooden mill with a steel nut, of a small bottle's outline."""
    body = [(0, 0), (1, 0), (1, 0.15), (0.6, 0.42), (1, 0.7), (0.45, 0.76)]
    head = [(1.05, 0.84), (0.8, 0.96), (0, 0.96)]
    profile = round_corners([*body, *head]) * [0.029, height]
    nut = round_corners([(0.004, 0.95 * height), (0.009, 0.98 * height), (0, height)])
    return [
        lathe(Material.GLAZE, profile, rng.choice(WOOD_COLOURS)),
        lathe(Material.STEEL, nut, STEEL_COLOUR),
    ]


def round_mat(diameter: float, rng: np.random.Generator) -> list[Mesh]:
    """A mat of coiled straw, as large as a plate."""
    radii = np.linspace(diameter / 2, 0, MAT_RINGS)
    is_ridge = np.arange(MAT_RINGS) % 2
    profile = np.vstack([(diameter / 2, 0), np.column_stack([radii, 0.003 + 0.002 * is_ridge])])
    shades = np.concatenate([[0.6], 0.6 + 0.4 * is_ridge])
    return [lathe(Material.MATTE, profile, shades[:, None, None] * rng.choice(STRAW_COLOURS))]


def napkin(length: float, rng: np.random.Generator) -> list[Mesh]:
    """A napkin that is folded to a rectangle along x, in two layers."""
    colour = rng.choice([*CLOTH_COLOURS, LINEN_COLOUR])
    width = length * rng.uniform(0.4, 0.5)
    lower = slab(Material.MATTE, polygons.rectangle(length, width), 0, 0.003, colour)
    upper = slab(Material.MATTE, polygons.rectangle(length, 0.8 * width), 0.003, 0.006, colour)
    return [lower, upper.transformed(0, 0.1 * width)]


def pen(length: float, rng: np.random.Generator) -> list[Mesh]:
    """A steel or lacquered pen that lies along x, as a knife would."""
    radius = 0.005
    wall = np.array([(0, 0), (1, 0), (1, 0.02), (1, 0.85), (0, 1)]) * [radius, length]
    mesh = lathe(Material.GLAZE, wall, rng.choice(GLAZE_COLOURS), 12)
    if rng.random() < 0.5:
        steel = np.broadcast_to(STEEL_COLOUR, mesh.colours.shape)
        mesh = replace(mesh, material=Material.STEEL, colours=steel)
    return [mesh.transformed(-length / 2, 0, radius, tilt=-np.pi / 2)]
