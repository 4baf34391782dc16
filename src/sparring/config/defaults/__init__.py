"""Default settings, as layers. They apply in this order, and each overrides those before it:

1. `game`: from the game's declared facts and its spaces, never from its name.
2. `named_agents`: from the agents in `init_from` and `league.include`.
3. `sizes`: a smaller rollout, if observations are large or steps are slow.
4. `accelerator`: more games and a wider network, on a GPU.
5. `derived`: from all the other settings, such as the length of a round.

A recipe (`preset=NAME`) overrides all of these, and the user's own settings override the recipe.
"""
