"""Rebuilds the shipped toxicity weights: `python -m training --help`."""
