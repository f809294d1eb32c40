"""Where did my tokens go, did my change help, and did it get worse?"""

__version__ = "0.1.0"
