"""A page as one HTML file, which loads nothing and runs nothing."""
