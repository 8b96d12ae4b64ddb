"""The referee, the speakers, the evidence checks and the judge."""
