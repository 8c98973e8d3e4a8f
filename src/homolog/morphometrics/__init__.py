"""Landmarks from several templates, the atlas of a collection, and its shape space."""
