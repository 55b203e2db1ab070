"""One module per page. Importing one adds its routes to ``context.views``."""
