"""App state without Qt: the open project, edits and undo, tools, playback, background jobs."""
