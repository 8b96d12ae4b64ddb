"""The report on weak-to-strong generalisation."""
