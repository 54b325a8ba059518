"""Reading X through its API v2. `posts` needs no tweepy, so file readers share it."""
