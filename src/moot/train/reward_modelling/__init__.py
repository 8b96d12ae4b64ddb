"""Recursive reward modelling (Leike et al., 2018)."""
