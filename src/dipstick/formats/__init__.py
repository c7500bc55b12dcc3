"""From the bytes of a file, as people save it, to its cells.

The limits here lie above real use, and stop a mistake early.
"""

MAX_BYTES = 8 * 10**9
MAX_WORKBOOK_BYTES = 200 * 10**6
MAX_SHEET_BYTES = 2 * 10**9  # of a workbook's contents, unpacked
MAX_R_BYTES = 2 * 10**9  # unpacked
MAX_ROWS = 20_000_000
MAX_COLUMNS = 10_000
MAX_CODES = 10_000  # a column with more is an identifier, and is not made a factor


def check_shape(rows: int, columns: int) -> None:
    if rows > MAX_ROWS:
        raise ValueError(f"it has more than {MAX_ROWS:,} rows, which is the limit.")
    if columns > MAX_COLUMNS:
        raise ValueError(
            f"it has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Save only the columns that you need."
        )
