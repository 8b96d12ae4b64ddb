"""Comparing protocols on questions."""
