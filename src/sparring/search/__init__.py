"""Monte Carlo tree search: one tree, with the game's simulator and a leaf evaluator passed in."""
