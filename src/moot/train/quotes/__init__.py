"""Self-play on passages: which answer to claim, and which sentence to quote."""
