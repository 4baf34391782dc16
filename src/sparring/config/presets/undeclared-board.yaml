# On top of contest.yaml, where seats take turns on a grid and nobody has said what is hidden.
# Such a game learns far faster without the caution of hidden-information.yaml. It gets no random
# openings or greedy rating, which would be wrong if it did hide something.
learner: {final_entropy_share: 0.7}
