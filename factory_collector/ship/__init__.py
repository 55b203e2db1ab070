"""Sends node runs to OpenSearch. Only ``client`` imports opensearch-py, which is an extra."""
