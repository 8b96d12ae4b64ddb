"""Weak-to-strong generalisation (Burns et al., 2023)."""
