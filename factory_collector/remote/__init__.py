"""Reaches the logs that are still at the site, over the ssh route that the job itself took."""
