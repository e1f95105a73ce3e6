from collections import Counter
from dataclasses import replace

import conllu
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from treebanks import (
    CUP_SPACY,
    CUP_UD,
    conllu_text,
    planted,
    prepared,
    printed_pairs,
    reference_pairs,
    write_conllu,
)

from extvec.corpus import counting
from extvec.corpus.columns import Corpus
from extvec.training.options import Settings
from extvec.training.sampling import keep_chances

MODELS = ["win5", "lg", "ext"]
LABELS = ["case", "fixed", "nmod", "obl", "obl:arg", "nmod:of", "nmod:poss", "obl:agent"]
LABELS += ["case", "prep", "agent", "pobj", "adpobj"]


def dataset_of(sentences, model, min_count=1):
    settings = Settings.from_keywords({"model": model, "min_count": min_count})
    return prepared(conllu.parse(conllu_text(sentences)), settings)


def generated(dataset, generator, seed=0, step=50_000):
    names = dataset.vocabulary.words.names + dataset.vocabulary.contexts.names
    batches = []
    for start in range(0, dataset.tokens, step):
        generator.pairs(start, min(start + step, dataset.tokens), seed, batches.append)
    return Counter((names[t], names[c]) for batch in batches for t, c in batch.tolist())


def contexts_of(pairs, target):
    return {context: times for (word, context), times in pairs.items() if word == target}


@pytest.mark.parametrize("sentence", [CUP_UD, CUP_SPACY])
def test_the_papers_figure(cli, tmp_path, sentence):
    path = write_conllu(tmp_path / "cup.conllu", [sentence])
    win5, lg, ext = (printed_pairs(cli("pairs", "--model", model, path)) for model in MODELS)
    assert [win5.total(), lg.total(), ext.total()] == [40, 12, 80]
    four = dict.fromkeys(["nmod:for_inv_asked", "case_for", "det_a", "nmod:of_coffee"], 1)
    assert set(contexts_of(win5, "cup")) == {"she", "asked", "for", "a", "of", "coffee"}
    assert contexts_of(lg, "cup") == four
    words = {"asked": 2, "for": 2, "a": 2, "coffee": 2, "she": 1, "of": 1}
    assert contexts_of(ext, "cup") == four | words
    assert set(contexts_of(ext, "nmod:of_coffee")) == {"cup", *four} - {"nmod:of_coffee"}


@pytest.mark.parametrize(("model", "count"), [("win5", 196_058), ("lg", 46_292), ("ext", 370_688)])
def test_counts_on_a_real_treebank(cli, data, model, count):
    outcome = cli("pairs", "--model", model, data / "ud" / "en_ewt-ud-dev.conllu.xz")
    assert printed_pairs(outcome).total() == count


@st.composite
def forests(draw):
    order = draw(st.permutations(range(1, draw(st.integers(1, 12)) + 1)))
    heads = {node: draw(st.sampled_from([0, *order[:i]])) for i, node in enumerate(order)}
    forms = st.sampled_from(["a", "A", "of", "On to", "e\u0301", "é", "case_of", "ΩΣ", "İ"])
    labels = st.sampled_from(LABELS)
    return [(draw(forms), heads[node], draw(labels)) for node in sorted(order)]


@settings(max_examples=80)
@given(
    st.lists(forests(), min_size=1, max_size=6),
    st.sampled_from(MODELS),
    st.integers(1, 3),
    st.integers(1, 6),
)
def test_pairs_match_the_reference(sentences, model, min_count, window):
    sentences = [*sentences, *[CUP_UD] * min_count]  # so that something reaches the cut-off
    dataset = dataset_of(sentences, model, min_count)
    generator = dataset.generator(np.ones(len(dataset.vocabulary.counts)), window, full_window=True)
    assert generated(dataset, generator) == reference_pairs(sentences, model, min_count, window)


@pytest.mark.parametrize("model", ["lg", "ext"])
def test_a_word_with_more_contexts_than_a_block_holds_keeps_them_all(model):
    dependents = 7000 if model == "lg" else 300  # in ext, they are each other's contexts too
    sentences = [
        CUP_UD,
        [("root", 0, "root"), *((f"w{i % 50}", 1, "dep") for i in range(dependents))],
    ]
    dataset = dataset_of(sentences, model)
    generator = dataset.generator(np.ones(len(dataset.vocabulary.counts)), 5)
    assert generated(dataset, generator) == reference_pairs(sentences, model, 1, 5)


@pytest.mark.parametrize("model", MODELS)
def test_subsampled_pairs_do_not_depend_on_the_cuts(model):
    long_sentence = [(f"w{i % 7}", i, "dep") for i in range(300)]
    dataset = dataset_of([*planted(50), long_sentence], model)
    generator = dataset.generator(np.full(len(dataset.vocabulary.counts), 0.5), 5)
    whole = generated(dataset, generator, seed=7)
    assert whole == generated(dataset, generator, seed=7, step=3)
    assert whole != generated(dataset, generator, seed=8)


def test_words_and_contexts_are_subsampled_independently_at_word2vecs_rate():
    dataset = dataset_of([[("a", 2, "x"), ("b", 0, "root")]] * 20_000, "ext")
    keep = keep_chances(dataset.vocabulary.counts, dataset.tokens, 0.05)
    chance = 0.1**0.5 + 0.1
    assert keep == pytest.approx(chance)
    pairs = generated(dataset, dataset.generator(keep, 5))
    assert pairs["b", "x_a"] == pairs["x_a", "b"] == pytest.approx(20_000 * chance**2, rel=0.05)
    assert pairs["a", "b"] == pytest.approx(2 * 20_000 * chance**2, rel=0.05)


def test_the_window_is_drawn_for_each_target():
    dataset = dataset_of([[(f"w{i}", 0, "root") for i in range(7)]] * 5000, "win5")
    pairs = generated(dataset, dataset.generator(np.ones(7), 5))
    shares = [pairs["w0", f"w{distance}"] / 5000 for distance in range(1, 7)]
    assert shares == pytest.approx([1, 0.8, 0.6, 0.4, 0.2, 0], abs=0.03)


def test_options(cli, tmp_path):
    path = tmp_path / "cup.conllu"
    path.write_text(
        conllu_text([CUP_SPACY]).replace("asked\t_", "asked\task").replace("for", "For")
    )

    def lg(*flags):
        return printed_pairs(cli("pairs", "--model", "lg", path, *flags))

    assert ("She", "nsubj_inv_asked") in lg("--keep-case")
    assert {"case_For", "nmod:for_inv_asked"} < set(contexts_of(lg("--keep-case"), "cup"))
    assert ("she", "nsubj_inv_ask") in lg("--column", "lemma")
    assert set(contexts_of(lg("--no-collapse"), "cup")) == {"pobj_inv_for", "det_a", "prep_of"}


def test_counts_are_exact_across_many_runs_and_buckets(monkeypatch):
    def counted():
        contexts = dataset_of(planted(400, groups=2), "lg", 3).vocabulary.contexts
        return list(zip(contexts.names, contexts.counts.tolist(), strict=True))

    def pairs():
        dataset = dataset_of([CUP_SPACY, *planted(40), CUP_UD], "ext")
        return generated(dataset, dataset.generator(np.ones(len(dataset.vocabulary.counts)), 5))

    in_one = counted()
    expected = Counter()
    for (_, context), times in reference_pairs(planted(400, groups=2), "lg").items():
        expected[context] += times
    assert dict(in_one) == {context: count for context, count in expected.items() if count >= 3}
    spans = Corpus.spans
    monkeypatch.setattr(Corpus, "spans", lambda corpus: spans(replace(corpus, span_tokens=70)))
    monkeypatch.setattr(counting, "BUCKET_ENTRIES", 100)
    assert counted() == in_one
    assert pairs() == reference_pairs([CUP_SPACY, *planted(40), CUP_UD], "ext")


def test_an_encoded_corpus_serves_every_setting(cli, tmp_path):
    path = write_conllu(tmp_path / "cup.conllu", [CUP_SPACY, CUP_UD])
    kept = tmp_path / "cup.corpus"
    assert cli("encode", path, "-o", kept).status == 0
    for flags in (["--model", "win5"], ["--keep-case", "--no-collapse"], ["--column", "lemma"]):
        assert printed_pairs(cli("pairs", kept, *flags)) == printed_pairs(
            cli("pairs", path, *flags)
        )
    assert "on its own" in cli("pairs", kept, path).err

    for file in kept.iterdir():
        whole = file.read_bytes()
        for broken in (whole[:-2], whole[:-1] + b"\x7f"):
            file.write_bytes(broken)
            outcome = cli("pairs", kept)
            assert outcome.status == 1 and "damaged" in outcome.err, file.name
        file.write_bytes(whole)


def test_the_first_corpus_format_still_opens(cli, stored):
    assert printed_pairs(cli("pairs", stored / "cup-v1.corpus")) == reference_pairs([CUP_UD], "ext")
