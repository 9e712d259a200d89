"""Causal graphs and what users declare about them."""
