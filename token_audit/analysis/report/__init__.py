"""What it cost, and did a change help?"""
