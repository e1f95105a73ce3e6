"""How the processes of a run share its work. This is a lone one; distributed/ has MPI's."""

from extvec.communicator import COMM_SELF, Communicator
from extvec.corpus.columns import Corpus
from extvec.corpus.sources import Source
from extvec.training.dataset import Vocabulary
from extvec.training.epochs import Epochs
from extvec.training.layers import Layers


class Ranks:
    comm: Communicator = COMM_SELF

    def own_sources(self, sources: list[Source]) -> list[Source]:
        return sources

    def own_sentences(self, encoded: Corpus) -> Corpus:
        return encoded

    def run_epochs(self, epochs: Epochs, layers: Layers, vocabulary: Vocabulary) -> None:
        epochs.run()
