"""The arrays that the chain of things works on. Image positions are in the unit square."""

from typing import NamedTuple

from epviewer.geometry.arrays import Bools, Floats, Ints

# A thing is a row. Its box may run out of the photo. Whether it is real, whether it is on the table
# and its clarity are summed out, and from CLARITY on come the clarities' chances, given its looks.
CATEGORY, X0, Y0, X1, Y1, P_REAL_BY_APPEARANCE, OBJECTNESS_START = range(7)
# A pose is the camera's parameters, as in `priors.camera`, and then these.
POSE_LENGTH = 9
POSE_WIDTH = 10
POSE_IS_ROUND = 11
# Columns of `ObjectConstants.kinds`. The first four are those of `View.shapes`.
HALF_LENGTH, HALF_WIDTH, HEIGHT, SIZE_SPREAD, OBJECTS_PER_PHOTO = range(5)
SIZE_MEAN, SIZE_DEVIATION, ASPECT_MEAN, ASPECT_DEVIATION = range(5, 9)
POSE_FREE, POSE_SCALE_ONLY, POSE_FIXED = range(3)  # how much of the pose is unknown

REAL_ON_TABLE_SHARE = 0.8
LOOK_ALIKE_ON_TABLE_SHARE = 0.5  # the shares that are on the table
BOX_ERROR_DOF = 4  # of freedom of the t distribution of a sighting's four edges


class ObjectConstants(NamedTuple):
    """What is fixed for a photo."""

    photo_box: Floats
    category_parameters: Floats
    objectness_prior: Floats  # (categories, clarities)
    real_probabilities: Floats  # the chance of being real, by clarity
    miss_probabilities: Floats  # (categories, views, clarities)
    camera_prior: Floats  # as in `View`
    typical_table_side: float  # the typical one, in metres
    pose_freedom: int


class Observations(NamedTuple):
    """The answers so far."""

    patch_regions: Floats  # one for each answer
    sighting_starts: (
        Ints  # where the sightings of each flat (answer, category) begin, and the last end
    )
    answer_indices: Ints
    categories: Ints
    boxes: Floats
    scores: Floats
    cut: Bools
    error_scales: Floats  # the scale of an edge's error, as a share of the box's side
    likelihood_ratios: (
        Floats  # (sightings, views, clarities): its score's density over the clutter's intensity
    )
    order: Ints  # the best first
    table_sightings: Floats  # rows of a region, the table's box in it, and that sighting's weight


class ObjectChainState(NamedTuple):
    objects: Floats  # the first `used[0]` rows are in use
    object_count: Ints
    assignments: Ints  # the thing that explains each sighting, or -1 for clutter
    pose: Floats
    # Rows 0 to 2 are the camera's matrix. Rows 3 to 5 hold the inverse of its homography and, in
    # the last column, the reciprocal of its determinant and the table's area in the photo.
    projection: Floats
