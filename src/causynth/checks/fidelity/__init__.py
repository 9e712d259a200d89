"""How like the real table a synthetic one is."""
