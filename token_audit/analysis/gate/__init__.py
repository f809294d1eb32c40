"""Does a log keep to its limits?"""
