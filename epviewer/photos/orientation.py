"""Rotating and flipping an image as its EXIF orientation says."""

from PIL import Image
from PIL.ExifTags import IFD, Base
from PIL.TiffImagePlugin import TiffImageFile

from epviewer.geometry.frame import Frame
from epviewer.photos.exif import SIDEWAYS_ORIENTATIONS, UPRIGHT

_TRANSPOSE_TO_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_INVERSE_ORIENTATIONS = {6: 8, 8: 6}  # each of the others undoes itself


def upright_frame(image: Image.Image, orientation: int) -> Frame:
    """The size that an opened image has once it is upright."""
    width, height = image.size
    if isinstance(image, TiffImageFile):  # whose size Pillow may have swapped already
        width = image.tag_v2[Base.ImageWidth]
        height = image.tag_v2[Base.ImageLength]
    return Frame(height, width) if orientation in SIDEWAYS_ORIENTATIONS else Frame(width, height)


def apply_orientation(image: Image.Image, orientation: int) -> Image.Image:
    """Load an opened image, and return it upright.

    Pillow's own `exif_transpose` writes the tags anew, which fails on odd ones.
    """
    if isinstance(image, TiffImageFile):
        # Loading one orients it, and reads all its tags. Leave it only the one that was checked.
        exif = image.getexif()
        for pointer in (IFD.Exif, IFD.GPSInfo, IFD.Interop):
            if pointer in exif:
                del exif[pointer]
        exif[Base.Orientation] = orientation
        image.info.pop("xmp", None)
        image.load()
        return image
    image.load()
    return image if orientation == UPRIGHT else image.transpose(_TRANSPOSE_TO_UPRIGHT[orientation])


def undo_orientation(upright: Image.Image, orientation: int) -> Image.Image:
    """An upright image, as a file with this orientation stores it."""
    return apply_orientation(upright, _INVERSE_ORIENTATIONS.get(orientation, orientation))
