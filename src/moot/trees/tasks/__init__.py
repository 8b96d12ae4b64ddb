"""Trees whose truth is known exactly."""
