"""The history of edits that a project keeps."""
