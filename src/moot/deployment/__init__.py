"""Debate in deployment."""
