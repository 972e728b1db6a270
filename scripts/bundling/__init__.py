"""The steps of scripts/bundle.py. The application is a plain Python, the locked wheels, and a launcher."""
