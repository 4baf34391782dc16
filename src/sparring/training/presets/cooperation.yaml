# On top of returns.yaml, where several seats cooperate.
learner: {}
