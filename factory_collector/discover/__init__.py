"""Finds the files of each glidein, and opens them safely."""
