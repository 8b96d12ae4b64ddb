"""Recursive summarisation (Wu et al., 2021)."""
