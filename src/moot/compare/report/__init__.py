"""The report on a run that compared protocols."""
