"""Sends the same random requests to two servers and compares all that comes back."""
