"""Clusters, people and their visits, and linked tables, as stages of the ordinary mechanisms.

Start at `hierarchy`. It draws a table through a `family` or a `course`, each made of `stage`s.
"""
