"""The fit of each photo's plane, kept so that lists, grids and exports need not fit again.

A fit is derived, so it is in no edit and no history. Any edit that may bear on one marks it as
unchecked, and it stays so until somebody has compared it with the photo's marks.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.sqlite import insert

from epviewer.geometry.camera import Camera
from epviewer.geometry.table_shape import TableShape
from epviewer.records.labels import Label, PlaneAnnotation, Shape
from epviewer.records.plane_fit import PlacedPlane, PlaneFit, PlaneState
from epviewer.records.project import PhotoEntry
from epviewer.store.schema import TABLES, TableRow, plane_fits

# Of each type of record, the columns that a fit may depend on. The first names the photo.
_FITTED_COLUMNS = {
    Shape: ("photo", "label", "kind", "maker", "draft", "attributes", "parts"),
    PlaneAnnotation: tuple(TABLES[PlaneAnnotation].c.keys()),
    PhotoEntry: ("path", "width", "height", "focal"),
    Label: ("name", "synonyms"),  # which bear on every photo
}
_STATES: dict[str | None, PlaneState] = {state.value: state for state in PlaneState}


def save_fit(connection: sa.Connection, photo: str, fit: PlaneFit) -> None:
    """Store the fit of a photo's present marks."""
    values = {
        "state": fit.state.value,
        "fit": json.dumps(asdict(fit), default=lambda number: number.item()),
    }
    statement = insert(plane_fits).values(photo=photo, **values)
    connection.execute(statement.on_conflict_do_update(["photo"], set_=values))


def load_fits(connection: sa.Connection, photo: str | None = None) -> dict[str, PlaneFit]:
    """The last fit of one photo, or of each. Its digest says whether it is still true."""
    query = sa.select(plane_fits.c.photo, plane_fits.c.fit)
    if photo is not None:
        query = query.where(plane_fits.c.photo == photo)
    fits = {}
    for name, text in connection.execute(query):
        try:
            fits[name] = _decode_fit(text)
        except (ValueError, TypeError, KeyError):
            continue  # it is fitted again
    return fits


def parse_state(text: str | None) -> PlaneState:
    """The state of a plane whose row here has this text, or which has no row."""
    return _STATES.get(text, PlaneState.UNCHECKED)


def mark_unchecked(
    connection: sa.Connection,
    record_type: type,
    before: Sequence[TableRow],
    after: Sequence[TableRow],
) -> None:
    """Note that rows were written, which may have changed some photos' fits."""
    if record_type not in _FITTED_COLUMNS:
        return
    statement = plane_fits.update().values(state=PlaneState.UNCHECKED.value)
    if not connection.scalar(sa.select(sa.exists(plane_fits.select()))):
        return  # which spares a large first import the work
    names = _changed_names(record_type, before, after)
    if record_type is Label:
        if names and before and after:  # one that comes or goes has no shapes
            connection.execute(statement)
    elif names:
        one_photo = statement.where(plane_fits.c.photo == sa.bindparam("name"))
        connection.execute(one_photo, [{"name": name} for name in names])


def _changed_names(
    record_type: type, before: Iterable[TableRow], after: Iterable[TableRow]
) -> set[str]:
    """The photos, or the labels, of the rows that differ in a column that a fit reads."""
    columns = TABLES[record_type].c.keys()
    indices = [columns.index(name) for name in _FITTED_COLUMNS[record_type]]
    old = {tuple(row[index] for index in indices) for row in before}
    new = {tuple(row[index] for index in indices) for row in after}
    return {values[0] for values in old ^ new}


def _decode_fit(text: str) -> PlaneFit:
    """Raises ValueError, TypeError or KeyError if it is damaged."""
    fit = json.loads(text, object_hook=_with_tuples)
    if plane := fit["plane"]:
        plane["camera"] = Camera(**plane["camera"])
        plane["table_shape"] = TableShape(**plane["table_shape"])
        fit["plane"] = PlacedPlane(**plane)
    return PlaneFit(**fit)


def _with_tuples(values: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(one) if isinstance(one, list) else one for key, one in values.items()}
