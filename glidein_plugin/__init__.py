"""The launcher side: site profiles, rendering, and the lines that a factory entry needs."""
