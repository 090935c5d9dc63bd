"""A table that is laid for a meal: one set of tableware at every seat, and clutter between.

Nothing here comes from the priors, so these scenes also test what the priors do not expect.
"""

import math
from dataclasses import dataclass, field

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from epviewer.geometry.arrays import Floats
from epviewer.geometry.table_shape import TableShape
from epviewer.render import clutter
from epviewer.render.furniture import seats
from epviewer.render.placement import (
    CLEARANCE,
    DESIGNS,
    FOOD_PROBABILITY,
    LIFT,
    PlacedObject,
    TablewareDesign,
    shift_to_fit,
    with_food,
)

CLUTTER = "clutter"  # in place of a category
CLUTTER_DESIGNS = (
    TablewareDesign("vase", clutter.vase, 0.16, 0.26),
    TablewareDesign("candlestick", clutter.candlestick, 0.2, 0.32),
    TablewareDesign("pillar candle", clutter.pillar_candle, 0.08, 0.14),
    TablewareDesign("pepper mill", clutter.pepper_mill, 0.14, 0.24),
    TablewareDesign("round mat", clutter.round_mat, 0.17, 0.26),
    TablewareDesign("pen", clutter.pen, 0.13, 0.15),
)
NAPKIN_DESIGN = TablewareDesign("napkin", clutter.napkin, 0.17, 0.21)
DINNER_PLATE_SIZES = 0.24, 0.29  # metres, the least and the greatest
SIDE_PLATE_SIZES = 0.15, 0.2
EDGE_MARGIN = 0.03  # metres from the table's edge to a dinner plate
PIECE_PROBABILITY = 0.92  # that a seat has a piece of the set
POSITION_NOISE = 0.008  # metres: the standard deviation of a piece from its place
ANGLE_NOISE = 0.06  # radians
BOTTLES_PER_SQUARE_METRE = 0.9
CLUTTER_PER_SQUARE_METRE = 2.6


@dataclass(frozen=True)
class Piece:
    """One object of a place setting, and where it lies for the diner."""

    prototype: PlacedObject  # at the origin
    ahead: float  # metres from the table's edge
    left: float  # metres


@dataclass
class LaidTable:
    """What stands on a table so far, and the room that is left."""

    free_area: BaseGeometry
    tableware: list[PlacedObject] = field(default_factory=list)
    clutter: list[PlacedObject] = field(default_factory=list)

    def put(self, prototype: PlacedObject, position: Floats, angle: float) -> None:
        """Add a copy of an object as near to a position as it fits, or leave it out."""
        x, y = position.tolist()
        candidate = PlacedObject(
            category=prototype.category,
            kind=prototype.kind,
            x=x,
            y=y,
            angle=angle % math.tau,
            size=prototype.size,
            meshes=tuple(mesh.transformed(x, y, LIFT, angle) for mesh in prototype.meshes),
        )
        if placed := shift_to_fit(candidate, self.free_area):
            (self.clutter if placed.category == CLUTTER else self.tableware).append(placed)
            taken = placed.footprint.buffer(CLEARANCE, quad_segs=2)
            self.free_area = self.free_area.difference(taken)


def lay_table(table: TableShape, rng: np.random.Generator) -> LaidTable:
    """The same place setting at every seat, with bottles and clutter down the middle."""
    laid = LaidTable(free_area=shapely.Polygon(table.outline).buffer(-CLEARANCE))
    for piece in _sample_place_setting(rng):
        for seat in seats(table):
            if rng.random() < PIECE_PROBABILITY:
                _, inwards = table.nearest_edge(*seat)
                offset = complex(piece.ahead, piece.left) * np.exp(1j * inwards)
                position = rng.normal(seat + np.array([offset.real, offset.imag]), POSITION_NOISE)
                laid.put(piece.prototype, position, inwards + rng.normal(0, ANGLE_NOISE))

    bottle_count = rng.poisson(BOTTLES_PER_SQUARE_METRE * table.area)
    shared = [_sample_prototype("bottle", DESIGNS["bottle"], rng) for _ in range(bottle_count)]
    for index in range(round(CLUTTER_PER_SQUARE_METRE * table.area)):
        shared.append(_prototype(CLUTTER, CLUTTER_DESIGNS[index % len(CLUTTER_DESIGNS)], rng))
    middle = np.maximum(np.array([table.length, table.width]) / 2 - 0.4, 0.08)
    for prototype in shared:
        laid.put(prototype, rng.uniform(-middle, middle), rng.uniform(0, math.tau))

    for index, placed in enumerate(laid.tableware):
        if placed.category == "plate" and rng.random() < FOOD_PROBABILITY:
            laid.tableware[index] = with_food(placed, rng)
    return laid


def _sample_place_setting(rng: np.random.Generator) -> list[Piece]:
    """The pieces that each diner gets, in the order in which they are given room."""
    dinner_plate, side_plate = _matching_plates(rng)
    radius = dinner_plate.size / 2
    level = EDGE_MARGIN + radius  # of the plate's centre
    beyond = level + radius  # the plate's far rim
    fork, knife, spoon = (
        _prototype("utensil", design, rng, rng.uniform(0.85, 1) * design.max_size)
        for design in DESIGNS["utensil"]
    )
    glass, second_glass = (_sample_prototype("glass", DESIGNS["glass"], rng) for _ in range(2))
    pieces = [
        Piece(dinner_plate, ahead=level, left=0),
        Piece(fork, ahead=level - 0.02, left=radius + 0.03),
        Piece(knife, ahead=level - 0.02, left=-radius - 0.025),
        Piece(glass, ahead=beyond + 0.02, left=-radius),
    ]
    extras = [
        Piece(spoon, ahead=level - 0.02, left=-radius - 0.07),
        Piece(side_plate, ahead=beyond + 0.04, left=radius + 0.07),
        Piece(second_glass, ahead=beyond + 0.06, left=-radius + 0.1),
        Piece(_prototype(CLUTTER, NAPKIN_DESIGN, rng), ahead=level - 0.02, left=radius + 0.1),
    ]
    return pieces + [piece for piece in extras if rng.random() < 0.6]


def _matching_plates(rng: np.random.Generator) -> tuple[PlacedObject, PlacedObject]:
    """A dinner plate and a side plate of one design and pattern."""
    design = DESIGNS["plate"][rng.integers(len(DESIGNS["plate"]))]
    pattern_seed = rng.integers(2**32)
    dinner_plate, side_plate = (
        _prototype("plate", design, np.random.default_rng(pattern_seed), rng.uniform(*sizes))
        for sizes in (DINNER_PLATE_SIZES, SIDE_PLATE_SIZES)
    )
    return dinner_plate, side_plate


def _sample_prototype(
    category: str, designs: tuple[TablewareDesign, ...], rng: np.random.Generator
) -> PlacedObject:
    return _prototype(category, designs[rng.integers(len(designs))], rng)


def _prototype(
    category: str, design: TablewareDesign, rng: np.random.Generator, size: float | None = None
) -> PlacedObject:
    """An object at the origin, in this size or in any that its design comes in."""
    size = size or rng.uniform(design.min_size, design.max_size)
    meshes = tuple(design.make(size, rng))
    return PlacedObject(
        category=category, kind=design.kind, x=0, y=0, angle=0, size=size, meshes=meshes
    )
