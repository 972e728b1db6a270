"""Taking work out of the window, showing it to a room, and keeping it between runs."""
