"""Pure functions from the bytes of a log to frozen dataclasses. None raises on bad input."""
