"""How did the cost run over time, and when did something change?"""
