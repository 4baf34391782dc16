"""Files that are whole or absent, checked and versioned."""
