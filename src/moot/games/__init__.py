"""Games that are small enough to play exactly."""
