"""Question policies, the step loop, its records and its detections."""
