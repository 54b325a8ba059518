"""Scores channels' messages for toxicity and infers which channels drive it in others."""
