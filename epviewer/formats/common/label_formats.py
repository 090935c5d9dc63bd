"""The table of the formats in which labels go in and out.

Importing, exporting, `--format` and the export dialog all follow from `LabelFormat`, so a new
format is one module and one row. A row names its modules and does not import them, so that the
window and `--help` start without them.
"""

from dataclasses import dataclass
from enum import StrEnum
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Self

from epviewer.util.errors import UserError
from epviewer.util.text import format_list


@dataclass(frozen=True, kw_only=True)
class FormatSpec:
    """One row of the table of formats.

    `reader` and `writer` name modules below `epviewer.formats.labels`, and may be the same one.

    A reader has `recognises(file, content) -> bool` and `read(listing, file, content)`. The
    content is parsed JSON for the suffix .json, the root element for .xml, and otherwise text.

    A writer has `write_folder(context)` if an export is a folder, and otherwise
    `write_file(context, file, guard)`.
    """

    name: str  # as given to --format
    display_name: str
    suffix: str  # of its files of labels, in lower case
    reader: str | None = None  # None if the format can only be exported
    writer: str | None = None  # None if the format can only be imported
    is_folder: bool = False  # whether an export is a folder, rather than one file
    description: str = ""  # of an export, for the export dialog
    # Where an export's labels lie, counted from its folder, or "." if it is one file. By this an
    # import knows a corrected export that no longer has epviewer's own fields.
    labels_path: str | None = None


class LabelFormat(StrEnum):
    """A format of labels. A file is in the first one that recognises it."""

    COCO = FormatSpec(
        name="coco",
        display_name="COCO JSON",
        suffix=".json",
        reader="coco.coco_reader",
        writer="coco.coco_export",
        description="One file, with everything. Ellipses become polygons for other tools.",
        labels_path=".",
    )
    LABELME = FormatSpec(
        name="labelme",
        display_name="labelme JSON",
        suffix=".json",
        reader="labelme.labelme_reader",
        writer="labelme.labelme_writer",
        is_folder=True,
        description="A folder, with a JSON file beside each photo.",
        labels_path=None,  # its files lie among other people's
    )
    LABELME_XML = FormatSpec(
        name="labelme-xml",
        display_name="LabelMe XML",
        suffix=".xml",
        reader="labelme_xml.labelme_xml_reader",
        writer="labelme_xml.labelme_xml_writer",
        is_folder=True,
        description="A folder in the layout of MIT's LabelMe. Every shape is a polygon.",
        labels_path="Annotations",
    )
    VOC = FormatSpec(
        name="voc",
        display_name="Pascal VOC",
        suffix=".xml",
        reader="voc.voc_reader",
        writer="voc.voc_writer",
        is_folder=True,
        description="A folder. Other tools see only each shape's box.",
        labels_path="Annotations",
    )
    YOLO = FormatSpec(
        name="yolo",
        display_name="YOLO",
        suffix=".txt",
        reader="yolo.yolo_reader",
        writer="yolo.yolo_writer",
        is_folder=True,
        description="A folder with data.yaml. It has only done photos, and only their objects.",
        labels_path="labels",
    )
    CVAT = FormatSpec(
        name="cvat",
        display_name="CVAT XML",
        suffix=".xml",
        reader="cvat.cvat_reader",
        writer="cvat.cvat_writer",
        is_folder=True,
        description="A folder with annotations.xml, to upload as 'CVAT 1.1'.",
        labels_path="annotations.xml",
    )
    CSV = FormatSpec(
        name="csv",
        display_name="CSV of homographies",
        suffix=".csv",
        reader="plane_csv",
        writer="plane_csv",
        description="One file, with each photo's corners, sizes and homography, and no shapes.",
    )
    MASKS = FormatSpec(
        name="masks",
        display_name="PNG masks",
        suffix=".png",
        writer="masks.mask_writer",
        is_folder=True,
        description="A folder with a mask of instances and one of classes a photo, and a legend.",
    )
    OBJECTS = FormatSpec(
        name="objects",
        display_name="CSV of objects",
        suffix=".csv",
        writer="object_csv",
        description="One file, with each object's place and size on the table in centimetres.",
    )
    LABEL_STUDIO = FormatSpec(
        name="label-studio",
        display_name="Label Studio JSON",
        suffix=".json",
        reader="label_studio.label_studio_reader",
    )

    spec: FormatSpec

    def __new__(cls, spec: FormatSpec) -> Self:
        """Make the member of one row. As a string, it is the row's name."""
        member = str.__new__(cls, spec.name)
        member._value_ = spec.name
        member.spec = spec
        return member

    @property
    def display_name(self) -> str:
        return self.spec.display_name

    @property
    def suffix(self) -> str:
        return self.spec.suffix

    @property
    def is_folder(self) -> bool:
        """Whether an export is a folder, rather than one file."""
        return self.spec.is_folder

    @property
    def is_writable(self) -> bool:
        """Whether labels can be exported in it."""
        return self.spec.writer is not None

    @property
    def is_readable(self) -> bool:
        """Whether labels can be imported from it."""
        return self.spec.reader is not None

    def load_reader(self) -> ModuleType:
        """Import the module that has `recognises` and `read`, for a readable format."""
        return import_module(f"epviewer.formats.labels.{self.spec.reader}")

    def load_writer(self) -> ModuleType:
        """Import the module that has `write_folder` or `write_file`, for a writable format."""
        return import_module(f"epviewer.formats.labels.{self.spec.writer}")


READABLE_FORMATS = tuple(label_format for label_format in LabelFormat if label_format.is_readable)
WRITABLE_FORMATS = tuple(label_format for label_format in LabelFormat if label_format.is_writable)
LABEL_SUFFIXES = tuple(dict.fromkeys(label_format.suffix for label_format in READABLE_FORMATS))
YOLO_CONFIG_SUFFIXES = (".yaml", ".yml", ".names", ".data")  # of files that describe a data set
IMPORT_SUFFIXES = (*LABEL_SUFFIXES, *YOLO_CONFIG_SUFFIXES, ".zip")


def default_export_format(out: Path) -> LabelFormat:
    """The format of an export for which none is named: COCO, but homographies for a CSV file."""
    return LabelFormat.CSV if out.suffix.lower() == LabelFormat.CSV.suffix else LabelFormat.COCO


class MixedFormatsError(UserError):
    """A folder has labels in several formats. The arguments are the folder and those formats."""

    def __str__(self) -> str:
        folder, formats = self.args
        return f"{folder}: it has labels as {format_list(formats)}; choose one with --format"


class UnknownIdsError(UserError):
    """A list of detections has only numbers for its photos and categories."""
