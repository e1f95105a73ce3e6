"""Classifying sentences by their words and dependency contexts."""

DEFAULT_EPOCHS = 25

TASKS = ("trec", "sst2", "semeval")
CLASSIFIERS = ("svm", "cnn", "lstm")
DEPENDENCY_FEATURES = ("dep", "wavg", "conc")
ENSEMBLE_FEATURES = ("avge", "conce")
FEATURES = ("words", *DEPENDENCY_FEATURES, *ENSEMBLE_FEATURES)
