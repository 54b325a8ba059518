"""The drivers that carry batches through the stages."""
