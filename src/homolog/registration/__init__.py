"""The one engine behind `match`, `refine` and `wrap`. docs/architecture.md says in what order to read it."""
