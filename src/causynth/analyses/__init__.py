"""Questions asked of a dataset, and their estimates."""
