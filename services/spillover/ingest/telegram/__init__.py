"""Reading public Telegram channels and groups. Nothing here joins, sends or marks as read."""
