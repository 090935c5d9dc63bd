"""Charts, and saving what is painted as a file."""
