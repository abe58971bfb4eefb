"""The API process: its routes, its pages and its background duties."""
