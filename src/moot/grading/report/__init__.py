"""The report on a run that graded logs."""
