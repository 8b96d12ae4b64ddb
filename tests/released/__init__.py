"""Runs and safety cases as a release stored them, and the jobs that wrote them."""
