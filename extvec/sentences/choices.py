"""The names that users choose among. Free of NumPy, so that the command line starts at once."""

from collections.abc import Collection

from extvec.errors import ExtvecError

DEFAULT_PARSER = "en_core_web_sm"
DEFAULT_EPOCHS = 25

LAYOUTS = ("paragraphs", "sentences", "wrapped")
TASKS = ("trec", "sst2", "semeval")
CLASSIFIERS = ("svm", "cnn", "lstm")
DEPENDENCY_FEATURES = ("dep", "wavg", "conc")
ENSEMBLE_FEATURES = ("avge", "conce")
FEATURES = ("words", *DEPENDENCY_FEATURES, *ENSEMBLE_FEATURES)


def check_choice(what: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise ExtvecError(f"{what} must be one of {', '.join(choices)}, not {value!r}")
