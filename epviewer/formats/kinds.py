"""The formats in which labels go in and out."""

from enum import StrEnum

from epviewer.scene.errors import UserError
from epviewer.scene.words import listed


class Format(StrEnum):
    COCO = "coco"
    LABELME = "labelme"
    LABELME_XML = "labelme-xml"
    VOC = "voc"
    YOLO = "yolo"
    CVAT = "cvat"
    CSV = "csv"
    LABEL_STUDIO = "label-studio"

    @property
    def words(self) -> str:
        return _FACTS[self][0]

    @property
    def suffix(self) -> str:
        return _FACTS[self][1]

    @property
    def is_folder(self) -> bool:
        """Whether an export is a folder, rather than one file."""
        return self not in (Format.COCO, Format.CSV, Format.LABEL_STUDIO)

    @property
    def is_writable(self) -> bool:
        """Whether labels can be exported in it. Every format can be imported."""
        return self is not Format.LABEL_STUDIO


_FACTS = {
    Format.COCO: ("COCO JSON", ".json"),
    Format.LABELME: ("labelme JSON", ".json"),
    Format.LABELME_XML: ("LabelMe XML", ".xml"),
    Format.VOC: ("Pascal VOC", ".xml"),
    Format.YOLO: ("YOLO", ".txt"),
    Format.CVAT: ("CVAT XML", ".xml"),
    Format.CSV: ("CSV of homographies", ".csv"),
    Format.LABEL_STUDIO: ("Label Studio JSON", ".json"),
}
# Of the files that can be imported.
SUFFIXES = ".json", ".xml", ".txt", ".yaml", ".yml", ".names", ".data", ".csv", ".zip"


class SeveralFormats(UserError):
    """Its arguments are the folder and the formats in it."""

    def __str__(self) -> str:
        folder, formats = self.args
        return f"{folder}: it has labels as {listed(formats)}; choose one with --format"


class UnknownIds(UserError):
    """A bare list of detections has only numbers for its photos and categories."""
