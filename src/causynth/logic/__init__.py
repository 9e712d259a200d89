"""Finding the relations and rules between columns, and reading those that are declared."""
