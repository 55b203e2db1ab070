"""Answers to an operator's questions, apart from how they are shown."""
