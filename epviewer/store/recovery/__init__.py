"""Making a new project from a damaged one."""
