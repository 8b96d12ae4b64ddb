"""The report on a training run."""
