"""A pursuit's steps as bytes: NumPy's zip of arrays, one of which is JSON that holds the rest."""

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from epviewer.geometry.camera import Camera
from epviewer.geometry.ellipses import Ellipse
from epviewer.geometry.solids import Solid
from epviewer.geometry.table_shape import TableShape
from epviewer.records.answers import Answers, Sightings
from epviewer.records.detections import Detections, ObjectOutline, ScoreTerms, TablePositions
from epviewer.records.steps import (
    Belief,
    PatchInputs,
    QuestionRanking,
    SampledScene,
    Step,
    StepDiagnostics,
)
from epviewer.records.table import DetectedTable, TablePlane
from epviewer.util.errors import UserError, cause
from epviewer.util.stored_names import stored_names

# All that a saved run may hold. Each declares its stored names.
_RECORD_TYPES = (
    Step,
    Answers,
    Sightings,
    Belief,
    Detections,
    TablePositions,
    ObjectOutline,
    ScoreTerms,
    DetectedTable,
    TablePlane,
    StepDiagnostics,
    QuestionRanking,
    PatchInputs,
    SampledScene,
    TableShape,
    Camera,
    Solid,
    Ellipse,
)
_TYPE_BY_STORED_NAME: dict[str, Any] = {
    stored_names(record_type).record: record_type for record_type in _RECORD_TYPES
}


def encode_steps(steps: Sequence[Step]) -> bytes:
    """The bytes that `SavedRun.steps` holds.

    Equal arrays are stored once, since most outlines stay the same from step to step.
    """
    arrays: dict[str, Any] = {}
    key_by_content: dict[object, str] = {}

    def to_json_value(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, np.ndarray):
            content = (value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest())
            key = key_by_content.setdefault(content, str(len(arrays)))
            arrays[key] = value
            return {"array": key}
        names = stored_names(type(value))
        members = {stored: getattr(value, name) for name, stored in names.fields.items()}
        return {"record": names.record} | members

    text = json.dumps(list(steps), default=to_json_value)
    arrays["steps"] = np.frombuffer(text.encode(), np.uint8)
    packed = io.BytesIO()
    np.savez_compressed(packed, **arrays)
    return packed.getvalue()


def decode_steps(content: bytes) -> list[Step]:
    """The steps of a saved run. Raises a UserError if they are damaged."""

    @cache  # so that the steps share an array that is stored once
    def read_array(key: str) -> Any:
        return arrays[key]

    def from_json_object(members: dict[str, Any]) -> Any:
        if "array" in members:
            return read_array(members["array"])
        record_type = _TYPE_BY_STORED_NAME[members.pop("record")]
        solids = members.get("solids")
        if isinstance(solids, list):  # as saved up to version 0.2
            members["solids"] = np.reshape([solid.as_row for solid in solids], (-1, 6))
        field_names = {stored: name for name, stored in stored_names(record_type).fields.items()}
        values = {
            field_names[stored]: tuple(value) if isinstance(value, list) else value
            for stored, value in members.items()
        }
        return record_type(**values)

    try:
        with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
            return list(json.loads(arrays["steps"].tobytes(), object_hook=from_json_object))
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise UserError(f"a saved run is damaged: {cause(error)}") from error
