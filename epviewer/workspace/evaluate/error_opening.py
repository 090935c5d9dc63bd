"""From an error in the gallery to its photo, in the view that can explain or mend it."""

from dataclasses import replace

import numpy as np

from epviewer.evaluation.error_wording import what_is_wrong
from epviewer.evaluation.errors import DetectionError
from epviewer.evaluation.sources import NO_PRIOR_RUN, Source, SourceKind
from epviewer.geometry import annocells
from epviewer.workspace.compare.networks_alone import NetworkSource
from epviewer.workspace.compare.panes import BuiltinSource, ObjectFocus, PaneSource
from epviewer.workspace.pursue.reveal import ObjectRequest
from epviewer.workspace.pursue.snapshot import OverlayLayer
from epviewer.workspace.session import Session, ViewKind

LAST_STEP = annocells.CELL_COUNT  # no run is longer, and a shorter one is shown at its end


class ErrorOpener:
    """Opens the errors of the session's evaluation."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._evaluation = session.evaluation
        self._gallery = session.evaluation.gallery

    def views_for(self, error: DetectionError) -> list[ViewKind]:
        """The views that can show an error. The first is the one that a click opens."""
        if self._source(error.source).kind is SourceKind.OTHER_MODEL:
            return [ViewKind.LABEL]
        views = [ViewKind.COMPARE]
        if self._source(error.source).kind is SourceKind.PURSUIT and error.source != NO_PRIOR_RUN:
            views.insert(0, ViewKind.PURSUE)
        return [ViewKind.LABEL, *views] if error.is_label_doubtful else [*views, ViewKind.LABEL]

    def open(self, error: DetectionError, view: ViewKind) -> None:
        """Show the error's photo in a view, zoomed to the object."""
        editor = self._session.editor
        if error.photo not in editor.photo_index.names:
            editor.show_error(f"{error.photo} is no longer in the project")
        elif view is ViewKind.LABEL:
            self._open_in_label(error)
        elif view is ViewKind.PURSUE:
            self._open_in_pursue(error)
        else:
            self._open_in_compare(error)

    def _open_in_label(self, error: DetectionError) -> None:
        editor = self._session.editor
        self._session.show_photo_in(error.photo, ViewKind.LABEL)
        shape_id = error.label.shape_id if error.label else None
        editor.select(shape.id for shape in editor.photo_labels.shapes if shape.id == shape_id)
        editor.look_at(np.array(error.box))
        problem = what_is_wrong(error).removesuffix(".")  # the status line goes on after it
        editor.show_status(f"In the middle, by {error.source}: {problem}")

    def _open_in_pursue(self, error: DetectionError) -> None:
        threshold = self._gallery.filter.threshold
        self._session.inspector.set_display_options(threshold=threshold)
        self._session.inspector.set_layer_visible(OverlayLayer.LABELS, True)
        self._session.show_photo_in(error.photo, ViewKind.PURSUE)
        self._reveal(error, self._source(error.source))

    def _open_in_compare(self, error: DetectionError) -> None:
        """Beside the source that the filter compares with, or else beside the labels."""
        comparison = self._session.comparison
        other_name = self._gallery.filter.other_source
        sources = [self._source(name) for name in (error.source, other_name) if name]
        sources = [source for source in sources if source.kind is not SourceKind.OTHER_MODEL]
        runs = [source for source in sources if source.settings]
        # The panes take their settings from one run, so a second must differ only in its method.
        if len(runs) > 1 and not self._differ_only_in_method(*runs):
            sources.pop()
        panes = [*map(self._pane_source, sources), BuiltinSource.LABELS]
        comparison.set_sources(panes[:2])
        comparison.set_options(threshold=self._gallery.filter.threshold, measure="box")
        self._session.show_photo_in(error.photo, ViewKind.COMPARE)
        if runs:
            self._reveal(error, runs[0])
        comparison.look_at(ObjectFocus(photo=error.photo, box=np.array(error.box)))

    def _reveal(self, error: DetectionError, source: Source) -> None:
        """Make the very run that was evaluated the current one."""
        assert self._evaluation.setup is not None
        assert self._evaluation.status is not None
        assert source.settings is not None
        step = error.step_at_fault(self._gallery.filter.threshold)
        category = self._evaluation.status.category_names.index(error.category)
        was_detected = error.score > 0 or any(error.step_scores)  # or a neighbour would be selected
        request = ObjectRequest(
            photo=error.photo,
            setup=replace(self._evaluation.setup, settings=source.settings),
            step=LAST_STEP if step is None else step,
            box=np.array(error.box),
            category=category if was_detected else None,
        )
        self._session.inspector.reveal(request)

    def _differ_only_in_method(self, first: Source, second: Source) -> bool:
        setup = self._evaluation.setup
        assert setup is not None
        assert first.settings is not None
        assert second.settings is not None
        first_setup = replace(setup, settings=first.settings)
        return first_setup.with_method(second.settings.method).settings == second.settings

    def _pane_source(self, source: Source) -> PaneSource:
        setup = self._evaluation.setup
        assert setup is not None
        if source.name == NO_PRIOR_RUN:
            return BuiltinSource.NETWORKS_ONLY
        if source.settings:
            return source.settings.method
        if source.network_name:
            return NetworkSource(source.network_name, setup.options)
        results = next(file for file in self._evaluation.result_files if file.path == source.file)
        if results not in self._session.comparison.result_files.all:  # it was removed since
            self._session.comparison.result_files.add(results)
        return results

    def _source(self, name: str) -> Source:
        assert self._evaluation.status is not None
        return next(source for source in self._evaluation.status.sources if source.name == name)
