"""Finding the people behind the rows, and the columns that identify them."""
