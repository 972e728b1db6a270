"""Writing a kernel's source. It has a loop for each statement, whatever the size of the data."""
