"""The state behind the Evaluate view."""
