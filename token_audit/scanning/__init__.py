"""Read every file once: in workers, or from the cache."""
