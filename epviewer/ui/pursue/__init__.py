"""The Pursue view."""
