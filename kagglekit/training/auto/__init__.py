"""`auto`: as much of a varied portfolio as the budget allows."""
