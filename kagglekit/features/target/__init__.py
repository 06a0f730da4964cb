"""Features that see the target, and how they are kept from their own rows."""
