"""From the records of many files to sessions, with each request once."""
