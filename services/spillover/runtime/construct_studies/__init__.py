"""The driver of `spillover constructs`: from a file to a model, or to one of the paper's analyses."""
