"""Grading answers that already exist."""
