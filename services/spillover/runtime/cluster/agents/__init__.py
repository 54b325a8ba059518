"""All that knows of Faust."""
