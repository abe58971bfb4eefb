"""`python -m packgate.server.api` prints the API's description, which `openapi.yaml` holds."""

import sys

import yaml

from packgate.server.app import create_app

yaml.safe_dump(create_app().openapi(), sys.stdout, sort_keys=False, width=110)
