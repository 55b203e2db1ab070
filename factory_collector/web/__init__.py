"""The web view: read-only pages, the same data as JSON, and metrics."""
