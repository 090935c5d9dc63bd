"""The Pursue view. It paints a `StepSnapshot`, with the same functions for a window or a file."""
