"""Writing what a pursuit or an evaluation has found."""
