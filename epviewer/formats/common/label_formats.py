"""The formats in which labels go in and out."""

from enum import StrEnum

from epviewer.util.errors import UserError
from epviewer.util.text import format_list


class LabelFormat(StrEnum):
    COCO = "coco"
    LABELME = "labelme"
    LABELME_XML = "labelme-xml"
    VOC = "voc"
    YOLO = "yolo"
    CVAT = "cvat"
    CSV = "csv"
    LABEL_STUDIO = "label-studio"

    @property
    def display_name(self) -> str:
        return _FACTS[self][0]

    @property
    def suffix(self) -> str:
        return _FACTS[self][1]

    @property
    def is_folder(self) -> bool:
        """Whether an export is a folder, rather than one file."""
        return self not in (LabelFormat.COCO, LabelFormat.CSV, LabelFormat.LABEL_STUDIO)

    @property
    def is_writable(self) -> bool:
        """Whether labels can be exported in it. Every format can be imported."""
        return self is not LabelFormat.LABEL_STUDIO


_FACTS = {
    LabelFormat.COCO: ("COCO JSON", ".json"),
    LabelFormat.LABELME: ("labelme JSON", ".json"),
    LabelFormat.LABELME_XML: ("LabelMe XML", ".xml"),
    LabelFormat.VOC: ("Pascal VOC", ".xml"),
    LabelFormat.YOLO: ("YOLO", ".txt"),
    LabelFormat.CVAT: ("CVAT XML", ".xml"),
    LabelFormat.CSV: ("CSV of homographies", ".csv"),
    LabelFormat.LABEL_STUDIO: ("Label Studio JSON", ".json"),
}
# Of the files that can be imported.
IMPORT_SUFFIXES = ".json", ".xml", ".txt", ".yaml", ".yml", ".names", ".data", ".csv", ".zip"


class MixedFormatsError(UserError):
    """Its arguments are the folder and the formats in it."""

    def __str__(self) -> str:
        folder, formats = self.args
        return f"{folder}: it has labels as {format_list(formats)}; choose one with --format"


class UnknownIdsError(UserError):
    """A bare list of detections has only numbers for its photos and categories."""
