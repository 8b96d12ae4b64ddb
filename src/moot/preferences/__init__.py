"""Judging which of two logged responses is the better."""
