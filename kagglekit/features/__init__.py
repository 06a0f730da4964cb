"""Feature blocks, and the pipeline that fits, caches and applies them."""
