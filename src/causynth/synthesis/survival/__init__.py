"""A censored time and its status, drawn together by a race between latent times.

`placing` gives the two columns one step of the plan, and `learning` fits that step's `race`. A
race has a `timeline` of pieces, `hazards` on those for each cause, and perhaps a `closing` date.
"""
