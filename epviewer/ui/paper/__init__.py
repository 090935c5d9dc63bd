"""Figures for a paper. The window, the command and Python all draw them with this."""
