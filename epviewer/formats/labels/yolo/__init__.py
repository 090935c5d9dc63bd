"""YOLO's text files and their data sets."""
