"""The fine fit along the surface, on colour and curvature. `rounds` is its front door."""
