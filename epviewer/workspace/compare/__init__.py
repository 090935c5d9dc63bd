"""The state behind the Compare view."""
