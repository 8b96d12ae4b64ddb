"""Recursive debate on trees of claims, where the truth is exact and the judge checks leaves."""
