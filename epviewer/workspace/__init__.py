"""App state without Qt: the open photo, playback and background jobs."""
