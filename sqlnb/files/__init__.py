"""The one way in and out for files.

file --text, sheets--> rows of cells --layout--> cells --spellings, columns--> typed table --opening--> Source
"""

from sqlnb.files.file import File, is_file
from sqlnb.files.opening import open_file
from sqlnb.files.output import output_path, refuse_input, write_file, write_rows
