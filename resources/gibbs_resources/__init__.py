"""The gallery and the icon, read through importlib.resources."""
