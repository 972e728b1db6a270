"""From conditionals to machine code."""
