"""Arguments, progress and exit codes. Heavy imports happen inside a command."""
