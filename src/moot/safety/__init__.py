"""Risk figures, Elo ratings, and the measurements that a safety case cites."""
