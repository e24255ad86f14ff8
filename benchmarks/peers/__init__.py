"""Daybook beside the tools that do the same job."""
