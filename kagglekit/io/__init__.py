"""Reading tables and archives, as hosts and people write them."""
