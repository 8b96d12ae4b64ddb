"""The report on a run in which people judged or debated."""
