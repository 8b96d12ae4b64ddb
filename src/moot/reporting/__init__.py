"""Results as figures, sentences, tables, charts and pages."""
