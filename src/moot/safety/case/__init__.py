"""Safety cases: claims, and the evidence that they stand on."""
