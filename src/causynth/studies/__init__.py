"""Simulators, public datasets and the statistics that compare methods on them."""
