"""Web pages, rendered on the server by the functions that the API uses."""
