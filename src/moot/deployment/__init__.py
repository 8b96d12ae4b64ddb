"""Debate in deployment: a gate, a stress test for it, and an agent in a sandbox."""
