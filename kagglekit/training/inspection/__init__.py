"""Opening a Run: how it was made, what it saw, and what mattered."""
