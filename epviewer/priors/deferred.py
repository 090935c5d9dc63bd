"""The priors that the window opens without, since they bring in the plane's estimator."""

from typing import TYPE_CHECKING

from epviewer.util.deferred import DeferredModule

__all__ = ["labelled_evidence", "parameters", "table_fit", "table_report"]

if TYPE_CHECKING:
    from epviewer.priors import labelled_evidence, parameters, table_fit, table_report
else:
    labelled_evidence = DeferredModule("epviewer.priors.labelled_evidence")
    parameters = DeferredModule("epviewer.priors.parameters")
    table_fit = DeferredModule("epviewer.priors.table_fit")
    table_report = DeferredModule("epviewer.priors.table_report")
