"""Landmark files, one shape's landmarks, and pairs of them."""

from homolog.io.landmarks.pairs import Landmarks, read_landmarks

__all__ = ["Landmarks", "read_landmarks"]
