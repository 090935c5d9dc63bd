"""The detectors that answer the default recipe's questions. `interface` says what one is."""
