"""Estimates from the table of outcomes."""
