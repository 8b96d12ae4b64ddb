"""Evidence beyond quotes, which the referee works out itself."""
