"""What the user has chosen, and the threads that work on it. Widgets observe these objects."""
