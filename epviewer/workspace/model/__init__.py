"""The state behind the Model view."""
