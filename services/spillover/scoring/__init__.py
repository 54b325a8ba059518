"""From a message's text to its language, toxicity and construct scores."""
