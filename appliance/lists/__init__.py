"""Lists that decide: their files, the weighing of their hits, and learning them from calls."""
