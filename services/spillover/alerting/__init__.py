"""From scored messages and networks to alerts: one module a detector."""
