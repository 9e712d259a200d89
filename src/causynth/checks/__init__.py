"""What a synthetic table is judged by."""
