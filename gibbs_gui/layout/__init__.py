"""Where the panels and the tabs stand, at a desk or before a room."""
