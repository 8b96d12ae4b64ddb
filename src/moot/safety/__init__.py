"""From measurements to a safety case."""
