"""Downloading a network, exporting it, and running it on a device. `runner` is the way in."""
