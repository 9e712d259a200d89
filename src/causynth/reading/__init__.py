"""Files and databases to frames, and frames to files."""
