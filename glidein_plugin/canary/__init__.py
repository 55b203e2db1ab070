"""A short trial job through an entry's real route, with a probe in place of the glidein."""
