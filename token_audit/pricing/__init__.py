"""The rate table, and what a request costs."""
