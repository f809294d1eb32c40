"""What fills a session's context window?"""
