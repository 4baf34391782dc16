# Games that offer a shaped reward of their own. It guides early training, and is zero by mid-run.
learner:
  signals:
    shaping: {weight: 1.0, anneal: 0.5}
