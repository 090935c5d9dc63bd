"""Compiled code and array layouts that all the samplers share."""
