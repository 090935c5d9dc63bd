"""The open project: its photos, its edits and their undoing."""
