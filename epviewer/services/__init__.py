"""Use cases with no window, which the commands, the Python interface and the window share."""
