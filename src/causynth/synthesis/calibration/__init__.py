"""Steering samples to the real table's statistics. It works on rows, and so with any engine.

`fitting` decides the `targets` once, within a `budget`, and `pruning` keeps the model to them.
`steering` chooses rows that meet them.
"""
