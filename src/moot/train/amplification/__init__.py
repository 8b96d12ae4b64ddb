"""Iterated amplification (Christiano, Shlegeris and Amodei, 2018)."""
