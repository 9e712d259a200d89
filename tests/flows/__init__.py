"""A package, so that its servers stop when its tests end. Idle ones take time from the rest."""
