"""Whether pydantic reads the fields' docstrings, which only the API's description shows.

It parses the source of each class for them, which doubles the time that the schemas take to import.
So a command that only asks a server turns this off, before it imports any schema.
"""

wanted = True
