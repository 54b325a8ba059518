"""From scored messages to each channel's 5-minute series."""
