"""The command line, a thin mirror of the Python API.

These modules reach the API as `sqlnb.<name>` and import libraries inside functions, so that `--help` starts at once.
"""

from sqlnb.cli.program import main
