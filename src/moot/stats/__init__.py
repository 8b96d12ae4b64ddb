"""The statistics: estimates and intervals from outcomes and labels, ratings, and risks."""
