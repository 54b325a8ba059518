"""From series to a network: one module or package a method, then the measures that all of them share."""
