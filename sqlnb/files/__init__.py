"""The one way in and out for files.

file --text, sheets--> rows of cells --layout--> cells --spellings, columns--> typed table --opening--> Source
"""

from sqlnb.files.file import File, is_file
from sqlnb.files.opening import in_transaction, open_file
from sqlnb.files.output import atomic_path, refuse_input, write_file, write_rows

__all__ = ["File", "atomic_path", "in_transaction", "is_file", "open_file", "refuse_input", "write_file", "write_rows"]
