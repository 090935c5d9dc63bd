"""The arrays that the chain of things works on. Image positions are in the unit square."""

from typing import NamedTuple

from epviewer.geometry.arrays import Bools, Floats, Ints

# A thing is a row. Its box may run out of the photo. Whether it is real, whether it is on the table
# and its clarity are summed out, and from CLARITY on come the clarities' chances, given its looks.
CATEGORY, X0, Y0, X1, Y1, REALNESS, CLARITY = range(7)
# A pose is the camera's parameters, as in `priors.camera`, and then these.
LENGTH, WIDTH, ROUND = 9, 10, 11
# Columns of `Stage.kinds`. The first four are those of `View.shapes`.
HALF_LENGTH, HALF_WIDTH, HEIGHT, SIZE_SPREAD, PER_PHOTO = range(5)
SIZE_MEAN, SIZE_DEVIATION, ASPECT_MEAN, ASPECT_DEVIATION = range(5, 9)
FREE, SCALE_ONLY, FIXED = range(3)  # how much of the pose is unknown

REAL_ON_TABLE, LOOK_ALIKES_ON_TABLE = 0.8, 0.5  # the shares that are on the table
ERROR_DEGREES = 4  # of freedom of the t distribution of a sighting's four edges


class Stage(NamedTuple):
    """What is fixed for a photo."""

    photo: Floats
    kinds: Floats
    clarity_prior: Floats  # (categories, clarities)
    real: Floats  # the chance of being real, by clarity
    missed: Floats  # (categories, views, clarities)
    camera_prior: Floats  # as in `View`
    table_side: float  # the typical one, in metres
    freedom: int


class Seen(NamedTuple):
    """The answers so far."""

    windows: Floats  # one for each answer
    starts: Ints  # where the sightings of each flat (answer, category) begin, and the last end
    rows: Ints
    categories: Ints
    boxes: Floats
    scores: Floats
    cut: Bools
    errors: Floats  # the scale of an edge's error, as a share of the box's side
    odds: Floats  # (sightings, views, clarities): its score's density over the clutter's intensity
    order: Ints  # the best first
    tables: Floats  # rows of a region, the table's box in it, and that sighting's weight


class Scene(NamedTuple):
    things: Floats  # the first `used[0]` rows are in use
    used: Ints
    owners: Ints  # the thing that explains each sighting, or -1 for clutter
    pose: Floats
    # Rows 0 to 2 are the camera's matrix. Rows 3 to 5 hold the inverse of its homography and, in
    # the last column, the reciprocal of its determinant and the table's area in the photo.
    plane: Floats
