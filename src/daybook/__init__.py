"""Daybook: a daily sales warehouse in which a day is replaced, never added to."""
