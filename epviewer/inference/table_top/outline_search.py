"""The straight-sided outline and the round one that have the most merit along a set of rays."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.geometry.edges import lengths_of
from epviewer.inference.table_top.layout import USUAL_FORESHORTENING
from epviewer.inference.table_top.perspective import Viewpoints
from epviewer.inference.table_top.rays import DIRECTIONS, RAY_COUNT, Rays

MAX_SIDES = 4
SIDE_COST = 0.02  # of merit, for each side in view
OVAL_COST = 0.03
OVAL_SHAPE_COST = 0.08  # for one that is e times flatter than the plates, or as many times less
_FAR = 1e3  # a distance beyond any window
_MIN_DISTANCE = 0.1  # of a side from the centre
_SWEEPS = 2
_NUDGES = (0.06, 0.025, 0.01)  # distances by which a side's ends, or an oval's rim, are moved
_NUDGE_STEPS = np.array(list(itertools.product((0, -1, 1, -2, 2), repeat=2)))
_MIN_RIM_POINTS = 8
_HIDDEN_RIM_WEIGHT = 0.1  # against that of the rim in view, when a move is measured
_OVAL_STARTS = 2
_START_FLATNESSES = np.array([0.7, 1.0])  # over the plates'
_OVAL_ROUNDS = 3  # at each size of nudge
_MAX_OVAL_RADIUS = 5.0
_MAX_OVAL_HEIGHT = 1.15  # over its width: a round table is never seen taller than it is wide
_MAX_OVAL_SLANT = 0.45  # the correlation of x and y over its area


@dataclass(frozen=True, eq=False)
class FoundOutline:
    """An outline in the rays' stretched plane."""

    distances: Floats  # (RAY_COUNT,), which may be beyond the window
    normals: Floats  # (RAY_COUNT, 2)
    sides: Floats  # (k, 2): each is the line where side . point = 1. An oval has none.
    is_round: bool
    merit: float


def find_polygon(rays: Rays, views: Viewpoints, segments: Floats, start: Floats) -> FoundOutline:
    """The best outline of up to four sides. Where there is none, it reaches the window's border.

    Sides are tried along `segments`, and first along `start`. Both are (n, 2, 2), on the grid.
    """
    candidates = _sides_through(rays.from_grid(segments))
    distances = _side_distances(candidates)
    merits = rays.merits(distances, candidates[:, None])
    bearings = views.bearings(candidates)

    def choose_side(kept: Floats, present: Floats, refine: bool) -> FoundOutline:
        """The kept sides with the best other one, which may be the `present` one, or none."""
        others = _polygon(rays, views, kept)
        other_merits = rays.merits(others.distances, others.normals)
        trials = list(present)
        if len(candidates):
            totals = np.where(distances < others.distances, merits, other_merits).sum(axis=1)
            totals -= views.rectangle_costs(bearings, views.bearings(kept))
            trials.append(candidates[totals.argmax()])
        if refine:
            trials += [_refine_side(rays, side, others, other_merits) for side in trials]
        outlines = [_polygon(rays, views, np.vstack([kept, side])) for side in trials]
        return max([others, *outlines], key=lambda outline: outline.merit)

    def improve(sides: Floats) -> FoundOutline:
        for sweep, _ in itertools.product(range(_SWEEPS), range(MAX_SIDES)):
            # Each side in turn is chosen again. A new one goes to the end of the queue.
            outline = choose_side(sides[1:], sides[:1], refine=sweep > 0)
            if len(outline.sides) < MAX_SIDES:
                outline = choose_side(outline.sides, sides[:0], refine=False)
            sides = outline.sides
        return outline

    start = rays.from_grid(start)
    longest = np.argsort(-lengths_of(start), kind="stable")
    starts = [candidates[:0], _sides_through(start[longest[:MAX_SIDES]])]
    return max(map(improve, starts), key=lambda outline: outline.merit)


def find_oval(rays: Rays, views: Viewpoints, rims: Sequence[Floats]) -> FoundOutline | None:
    """The best ellipse, starting from fits to each of `rims`, which are (n, 2) points on the grid.

    None if none of them gives an ellipse that a round table could be.
    """
    terms = [_conic_terms(rays.from_grid(rim)) for rim in rims if len(rim) >= _MIN_RIM_POINTS]
    if not terms:
        return None
    conics = np.array([np.linalg.lstsq(rows, np.ones(len(rows)))[0] for rows in terms])
    conics = np.vstack([conics, *(_level_ovals(rays, views, rows) for rows in terms)])
    merits = _oval_merits(rays, views, conics)
    starts = [index for index in np.argsort(-merits)[:_OVAL_STARTS] if np.isfinite(merits[index])]
    ovals = [_refine_oval(rays, views, conics[index]) for index in starts]
    return max(ovals, key=lambda oval: oval.merit, default=None)


def _level_ovals(rays: Rays, views: Viewpoints, terms: Floats) -> Floats:
    """Conics (k, 5) through a rim that are level, and about as flat as the plates.

    A short arc leaves a free conic undecided, and it is then seldom one that a table could be.
    """
    flatnesses = (views.foreshortening or USUAL_FORESHORTENING) * _START_FLATNESSES
    conics = []
    for ratio in (rays.radii[1] / rays.radii[0] / flatnesses) ** 2:
        basis = np.array([[1, 0, ratio, 0, 0], [0, 0, 0, 1, 0], [0, 0, 0, 0, 1]])
        conics.append(np.linalg.lstsq(terms @ basis.T, np.ones(len(terms)))[0] @ basis)
    return np.array(conics)


def _sides_through(segments: Floats) -> Floats:
    """The lines (m, 2) through those of the segments (n, 2, 2) that pass clear of the centre."""
    steps = segments[:, 1] - segments[:, 0]
    normals = steps[:, ::-1] * [1, -1]
    offsets = (normals * segments[:, 0]).sum(axis=1)
    is_clear = np.abs(offsets) > _MIN_DISTANCE * np.linalg.norm(normals, axis=1)
    return np.asarray(normals[is_clear] / offsets[is_clear, None])


def _side_distances(sides: Floats) -> Floats:
    """Where each ray meets each side, shape (n, RAY_COUNT)."""
    return np.asarray(1 / np.maximum(sides @ DIRECTIONS.T, 1 / _FAR))


def _polygon(rays: Rays, views: Viewpoints, sides: Floats) -> FoundOutline:
    """The outline with these sides, less any that are out of view."""
    with_far_side = np.vstack([sides, [1 / _FAR, 0]])
    all_distances = _side_distances(with_far_side)
    distances = all_distances.min(axis=0)
    nearest = all_distances.argmin(axis=0)
    normals = with_far_side[nearest]
    sides = with_far_side[np.unique(nearest[distances < rays.limits])]
    merit = rays.merits(distances, normals).sum() - SIDE_COST * len(sides)
    if len(sides) > 1:
        bearings = views.bearings(sides)
        merit -= views.rectangle_costs(bearings[:1], bearings[1:])[0]
    return FoundOutline(distances, normals=normals, sides=sides, is_round=False, merit=float(merit))


def _refine_side(rays: Rays, side: Floats, others: FoundOutline, other_merits: Floats) -> Floats:
    """The side, with its two ends moved in or out to where it has most merit."""
    for nudge in _NUDGES:
        distances = _side_distances(side[None])[0]
        is_on_side = distances < np.minimum(others.distances, rays.limits)
        if is_on_side.sum() < 2:
            break
        points = (DIRECTIONS * distances[:, None])[is_on_side]
        along = points @ [side[1], -side[0]]
        ends = points[[along.argmin(), along.argmax()]]
        moves = nudge * _NUDGE_STEPS[..., None] * side / np.linalg.norm(side)
        trials = np.vstack([side, _sides_through(ends + moves)])
        trial_distances = _side_distances(trials)
        merits = rays.merits(trial_distances, trials[:, None])
        totals = np.where(trial_distances < others.distances, merits, other_merits).sum(axis=1)
        side = trials[totals.argmax()]
    return side


def _conic_terms(points: Floats) -> Floats:
    """A conic around the centre is five numbers, whose product with these terms is 1 on it."""
    x, y = points.T
    return np.column_stack([x * x, x * y, y * y, x, y])


def _oval_crossings(conics: Floats) -> tuple[Floats, Floats]:
    """The distances (n, RAY_COUNT) at which ellipses (n, 5) cross the rays, and their normals."""
    terms = _conic_terms(DIRECTIONS)
    quadratic = np.maximum(conics[:, :3] @ terms[:, :3].T, 1 / _FAR)
    linear = conics[:, 3:] @ terms[:, 3:].T
    distances = 2 / (linear + np.sqrt(linear**2 + 4 * quadratic))
    x = distances * DIRECTIONS[:, 0]
    y = distances * DIRECTIONS[:, 1]
    xx, xy, yy, along_x, along_y = conics.T[..., None]
    normals = np.stack([2 * xx * x + xy * y + along_x, xy * x + 2 * yy * y + along_y], axis=-1)
    return distances, normals


def _oval_merits(rays: Rays, views: Viewpoints, conics: Floats) -> Floats:
    """The merit of each conic (n, 5), which is minus infinity unless a table could look so."""
    distances, normals = _oval_crossings(conics)
    xx, xy, yy = conics[:, :3].T
    is_plausible = (xx > 0) & (xy**2 < 4 * _MAX_OVAL_SLANT**2 * xx * yy)
    stretched_flatness = np.sqrt(xx.clip(1e-9) / yy.clip(1e-9))
    flatness = stretched_flatness * rays.radii[1] / rays.radii[0]
    is_plausible &= flatness < _MAX_OVAL_HEIGHT
    costs = OVAL_COST + OVAL_SHAPE_COST * np.log(flatness / (views.foreshortening or flatness)) ** 2
    is_plausible &= distances.max(axis=1) < _MAX_OVAL_RADIUS
    return np.where(is_plausible, rays.merits(distances, normals).sum(axis=1) - costs, -np.inf)


def _refine_oval(rays: Rays, views: Viewpoints, conic: Floats) -> FoundOutline:
    """A pattern search, in directions that each move the visible rim by about the same amount."""
    pairs = [np.eye(5)[[a, b]] for a, b in itertools.combinations(range(5), 2)]
    pattern = np.vstack([np.eye(5), *([a + b, a - b] for a, b in pairs)])
    pattern = np.vstack([np.zeros(5), pattern, -pattern])
    for nudge in _NUDGES:
        (distances,), _ = _oval_crossings(conic[None])
        terms = _conic_terms(DIRECTIONS * np.minimum(distances, rays.limits)[:, None])
        terms *= np.where(distances < rays.limits, 1, _HIDDEN_RIM_WEIGHT)[:, None]
        _, scales, axes = np.linalg.svd(terms, full_matrices=False)
        moves = pattern @ (axes / scales[:, None]) * nudge * np.sqrt(RAY_COUNT)
        for _ in range(_OVAL_ROUNDS):
            merits = _oval_merits(rays, views, conic + moves)
            conic = conic + moves[merits.argmax()]
            if merits.argmax() == 0:
                break
    (distances,), (normals,) = _oval_crossings(conic[None])
    return FoundOutline(
        distances, normals=normals, sides=np.zeros((0, 2)), is_round=True, merit=float(merits.max())
    )
