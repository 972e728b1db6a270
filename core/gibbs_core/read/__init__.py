"""Readers of model files. No text that they read is ever run."""
