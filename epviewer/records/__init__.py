"""Frozen records that the other packages pass around: labels, answers, detections and steps."""
