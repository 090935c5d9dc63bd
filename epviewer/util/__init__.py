"""Small helpers that know nothing of photos or labels: errors, files, progress and text."""
