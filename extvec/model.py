"""A trained model, and its folder."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extvec.corpus.options import TreeOptions
from extvec.errors import ExtvecError
from extvec.files import StrPath, atomic_folder
from extvec.parallel import ordered_map
from extvec.refining.recipe import combined, layer_means, refine_words
from extvec.refining.refinement import Refinement, SubwordVectors
from extvec.specs import MODELS, ModelSpec
from extvec.stored import Format, damaged, map_array
from extvec.vectors.arrays import Matrix, check_limit, key_lines, read_keys, row_blocks, write_npy
from extvec.vectors.relations import context_to_fill, count_arcs
from extvec.vectors.vectors import ContextVectors, Ranking, Vectors
from extvec.vectors.write import write_parts

MODEL_FORMAT = Format("model", 2)
# A model without subwords is written as version 1, which earlier releases read too.
_PLAIN_FORMAT = Format("model", 1)

_LAYERS = ("embedding", "prediction")


@dataclass(eq=False, repr=False, kw_only=True)
class Model:
    """Both layers of a trained model, with their keys and counts.

    Either both layers hold the words and then any contexts, or `embedding` holds the words and
    `prediction` the contexts. `vectors` picks the rows for you.
    """

    settings: dict[str, Any]
    word_keys: list[str]
    context_keys: list[str]
    word_counts: NDArray[np.int64]
    context_counts: NDArray[np.int64]
    embedding: Matrix
    prediction: Matrix
    summary: dict[str, Any] = field(default_factory=dict)
    # With replicas: for each word, the share of its neighbours that two of them agree on.
    stability: NDArray[np.float32] | None = None
    _refinement: Refinement | None = None

    def __post_init__(self) -> None:
        words, contexts = len(self.word_keys), len(self.context_keys)
        rows = self._spec.rows(words, contexts)
        wanted = [(words,), (contexts,), *((count, self.settings["dim"]) for count in rows)]
        arrays = (self.word_counts, self.context_counts, self.embedding, self.prediction)
        found = [np.shape(array) for array in arrays]
        if found != wanted:
            raise ExtvecError(f"the counts and layers have the shapes {found}, not {wanted}")

    def __repr__(self) -> str:
        return (
            f"<Model {self._kind}: {len(self.word_keys):,} words, "
            f"{len(self.context_keys):,} contexts, {self.settings['dim']} dimensions>"
        )

    @cached_property
    def words(self) -> Vectors:
        return self.vectors("words")

    @property
    def wv(self) -> Vectors:
        """gensim's name for `words`."""
        return self.words

    @cached_property
    def contexts(self) -> Vectors:
        return self.vectors("contexts")

    @property
    def losses(self) -> list[float]:
        """Each epoch's mean loss for a pair with its negatives; NaN where it is not known."""
        return [math.nan if loss is None else loss for loss in self.summary.get("losses", [])]

    def vectors(self, what: str = "words", layer: str | None = None) -> Vectors:
        """The "words" or "contexts" of the "embedding" or "prediction" layer, without a copy.

        With no layer named, a model with subwords gives its refined vectors.
        """
        if self._refinement and layer is None:
            if what == "words":
                return SubwordVectors(self.vectors(what, "embedding"), self._refinement)
            if self._spec.shared_vocabulary and self._spec.contexts != "words":
                return self._refined_contexts()
        if what not in ("words", "contexts") or layer not in (None, *_LAYERS):
            raise ExtvecError("choose words or contexts, and the embedding or prediction layer")
        spec, words = self._spec, len(self.word_keys)
        contexts_embedded = spec.shared_vocabulary and spec.contexts != "words"
        usual = "embedding" if what == "words" or contexts_embedded else "prediction"
        if not spec.shared_vocabulary and layer not in (None, usual):
            raise ExtvecError(f"the {self._kind} model has its {what} only in the {usual} layer")
        matrix = self.embedding if (layer or usual) == "embedding" else self.prediction
        if what == "words" or spec.contexts == "words":
            attributes: dict[str, NDArray[Any]] = {"count": self.word_counts}
            if self.stability is not None:
                attributes["stability"] = self.stability
            found = Vectors(self.word_keys, matrix[:words], attributes=attributes)
        else:
            rows = matrix[words if spec.shared_vocabulary else 0 :]
            found = ContextVectors(
                self.context_keys, rows, attributes={"count": self.context_counts}
            )
        if self.summary.get("from_vector_file"):
            del found._attributes["count"]  # all 0, for unknown
        found._options = TreeOptions.from_stored(self.settings)
        return found

    def predict_contexts(self, word: str, topn: int = 10, *, min_count: int = 0) -> Ranking:
        """The contexts that a word most predicts, by the product that training fits."""
        return self._predicted._rank_by_product(self._embedded[word], topn, min_count)

    def predict_words(
        self, context: str, topn: int = 10, *, relation: str | None = None, min_count: int = 0
    ) -> Ranking:
        """The words that best fill a context, such as `dobj_inv_drink`, by the same product.

        With `relation="dobj"`, give the word `drink` in place of that context.
        """
        context = context_to_fill(self._predicted, context, relation)
        return self._embedded._rank_by_product(self._predicted[context], topn, min_count)

    def count_arcs(
        self, store: Any, word: str, context: str, *, relation: str | None = None
    ) -> int:
        """How often a PropStore's corpus has the word in the context; see `predict_words`."""
        context = context_to_fill(self._predicted, context, relation)
        return count_arcs(store, self._embedded, self._predicted, word, context)

    def export(
        self,
        path: StrPath,
        what: str = "words",
        format: str | None = None,
        *,
        layer: str | None = None,
        limit: int | None = None,
    ) -> None:
        """Write "words", "contexts" or "all" as a vector file, up to `limit` rows of each."""
        check_limit(limit)
        # A window model's contexts are its words again.
        every = ["words"] if self._spec.contexts == "words" else ["words", "contexts"]
        parts = [self.vectors(each, layer) for each in (every if what == "all" else [what])]
        write_parts(path, [(part.keys[:limit], part.matrix[:limit]) for part in parts], format)

    def save(self, folder: StrPath) -> None:
        """Write the model folder, whole or not at all."""
        with atomic_folder(folder, MODEL_FORMAT.manifest) as temporary:
            (temporary / "words.txt").write_bytes(key_lines(self.word_keys))
            (temporary / "contexts.txt").write_bytes(key_lines(self.context_keys))
            np.save(temporary / "word_counts.npy", np.asarray(self.word_counts, "<i8"))
            np.save(temporary / "context_counts.npy", np.asarray(self.context_counts, "<i8"))

            def write_layer(name: str) -> None:
                matrix = getattr(self, name)
                blocks = map(matrix.__getitem__, row_blocks(matrix))
                write_npy(temporary / f"{name}.npy", matrix.shape, blocks)

            list(ordered_map(write_layer, _LAYERS, len(_LAYERS)))
            fields: dict[str, Any] = {"settings": self.settings, "summary": self.summary}
            if self.stability is not None:
                np.save(temporary / "stability.npy", np.asarray(self.stability, "<f4"))
                fields["stability"] = True
            if self._refinement:
                self._refinement.save(temporary)
                fields["subwords"] = True
            (MODEL_FORMAT if self._refinement else _PLAIN_FORMAT).write_manifest(temporary, fields)

    def _refined(self, threads: int) -> "Model":
        """A model with the same layers, and subwords."""
        refinement = refine_words(self.word_keys, self.word_counts, self._word_layers, threads)
        return replace(self, settings=self.settings | {"subwords": True}, _refinement=refinement)

    def _refined_contexts(self) -> Vectors:
        """Moved as the words were, so that the two still share a space. They are not stored."""
        contexts, predicted = (self.vectors("contexts", layer) for layer in _LAYERS)
        means = layer_means(self._word_layers, self.word_counts)
        contexts.matrix = combined([contexts.matrix, predicted.matrix], means)
        return contexts

    @property
    def _word_layers(self) -> list[Matrix]:
        layers = _LAYERS if self._spec.shared_vocabulary else _LAYERS[:1]
        return [self.vectors("words", layer).matrix for layer in layers]

    @property
    def _kind(self) -> str:
        return str(self.settings["model"])

    @property
    def _spec(self) -> ModelSpec:
        return MODELS[self._kind]

    @cached_property
    def _embedded(self) -> Vectors:
        return self.vectors("words", "embedding")

    @cached_property
    def _predicted(self) -> Vectors:
        if self.summary.get("from_vector_file"):
            raise ExtvecError(
                "this model was refined from a vector file, so it has no prediction layer; "
                "ask the file that it came from"
            )
        return self.vectors("contexts", "prediction")


def load_model(folder: StrPath) -> Model:
    """Open a model folder. Its matrices are mapped, read-only, and not read until used."""
    folder = Path(folder)
    manifest = MODEL_FORMAT.read_manifest(folder, settings=dict, summary=dict)
    settings = manifest["settings"]
    dim = settings.get("dim")
    if str(settings.get("model")) not in MODELS or not isinstance(dim, int):
        raise damaged(folder / MODEL_FORMAT.manifest, "no valid model and dim")
    if settings.get("column", "form") not in ("form", "lemma"):
        raise damaged(folder / MODEL_FORMAT.manifest, "no valid column")
    word_counts = map_array(folder / "word_counts.npy", "<i8", (None,))
    context_counts = map_array(folder / "context_counts.npy", "<i8", (None,))
    parts: dict[str, Any] = {
        "word_keys": read_keys(folder / "words.txt", len(word_counts)),
        "context_keys": read_keys(folder / "contexts.txt", len(context_counts)),
        **{name: map_array(folder / f"{name}.npy", "<f4", (None, dim)) for name in _LAYERS},
    }
    if manifest.get("stability"):
        parts["stability"] = map_array(folder / "stability.npy", "<f4", word_counts.shape)
    if manifest.get("subwords"):
        parts["_refinement"] = Refinement.load(folder, len(word_counts), dim)
    try:
        return Model(
            settings=settings,
            summary=manifest["summary"],
            word_counts=word_counts,
            context_counts=context_counts,
            **parts,
        )
    except ExtvecError as error:
        raise damaged(folder, str(error)) from error
