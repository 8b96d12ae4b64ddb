"""The MNIST debate of Irving, Christiano and Amodei (2018)."""
