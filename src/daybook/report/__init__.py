"""Telling people what the warehouse holds: in the terminal, in files and in messages."""
