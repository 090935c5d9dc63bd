"""The state behind the Pursue view."""
