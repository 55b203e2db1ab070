"""Keeps the index current as glideins return."""
