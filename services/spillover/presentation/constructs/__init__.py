"""The tables and charts of `spillover constructs`."""
