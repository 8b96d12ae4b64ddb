"""Training against a judge, watching it, and auditing what comes of it."""
