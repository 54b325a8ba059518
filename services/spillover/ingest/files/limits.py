"""What is refused, because no real file has it and it would take time or memory without end."""

TEXT = 100_000
"""Characters in a message. X's longest post has 25,000."""
CELL = 1_000_000
"""Characters in a CSV cell. A longer one is almost always a quote that was never closed."""
RECORD = 32_000_000
"""Characters in a line, or in one value of a JSON document. A page of 500 posts has about 4 million."""
NESTING = 200
"""Levels of JSON."""
COLUMNS = 5_000
CHANNELS = 200_000
WORKBOOK = 2_000_000_000
"""Bytes of a workbook once unzipped. A sheet is read whole."""
