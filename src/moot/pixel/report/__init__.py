"""The report on pixel debates."""
