"""Where did the money go, and what is worth fixing?"""
