"""What `run.py` does. It runs before anything is installed, on the standard library alone."""
