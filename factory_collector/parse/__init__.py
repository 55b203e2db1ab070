"""Pure functions from the bytes of a log to frozen values. None raises on bad input."""
