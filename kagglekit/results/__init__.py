"""What each command returns, and how a person reads it."""
