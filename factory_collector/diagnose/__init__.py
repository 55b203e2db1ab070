"""Decides what happened to each node of a glidein."""
