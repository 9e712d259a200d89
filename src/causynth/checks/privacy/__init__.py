"""What a synthetic table discloses about real people."""
