from epviewer.ui.offscreen import save_charts, save_run_file  # noqa: F401
