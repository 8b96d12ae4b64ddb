"""The referee, the seats that it serves, and the judge."""
