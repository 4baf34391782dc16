# Games that offer a shaped reward of their own.
learner: {}
