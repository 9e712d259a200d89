"""What is inferred of a table from its cells: its people, its columns' kinds and its schema."""
