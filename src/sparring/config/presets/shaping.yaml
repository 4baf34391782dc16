# Games that offer a shaped reward of their own. It shows the way, and is gone by mid-run.
learner:
  signals:
    shaping: {weight: 1.0, anneal: 0.5}
