"""A table as the library holds it: its columns, their encoding, and whose each row is."""
