"""Plain functions that each propose placements of a pair's source on its target. `search` lists them."""
