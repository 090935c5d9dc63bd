"""Threads and the worker process, which keep slow work away from the window."""
