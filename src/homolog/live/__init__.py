"""Mending results in the viewer's page, which a server on the user's own machine solves again and saves."""
