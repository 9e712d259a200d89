"""Reading tables, and turning their columns into numbers and back."""
