"""Chains, their starts and their stored draws."""
