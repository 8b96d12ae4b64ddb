"""The pages of `moot serve`: a viewer for the researcher, and tasks for a study's people."""
