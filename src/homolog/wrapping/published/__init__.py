"""The garment paper's own recipe, and its ablations. `fits` imports PyTorch."""
