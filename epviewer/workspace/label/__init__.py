"""The state behind the Label view."""
