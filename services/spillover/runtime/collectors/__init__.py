"""The drivers that keep Telegram and X flowing into a sink."""
