"""Outlines of detections from the segmenter's masks, and what they tell of the detections."""
