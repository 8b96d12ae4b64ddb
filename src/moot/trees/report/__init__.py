"""The report on recursive debates."""
