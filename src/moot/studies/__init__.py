"""People as judges and debaters: studies of your own, and published ones."""
