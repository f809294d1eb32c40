"""The words that every other layer shares: immutable values, and no I/O."""
