"""Tables of tokens other than clean CoNLL-U, and files that only look like one."""

import gzip
import io
import json
import tarfile
import zipfile
from collections import Counter
from types import SimpleNamespace

import conllu
import pytest
from hypothesis import given
from hypothesis import strategies as st
from treebanks import CUP_UD, conllu_text, reference_pairs

import extvec
from extvec import ExtvecError, ExtvecWarning
from extvec._native.reader import Block
from extvec.corpus import sources
from extvec.corpus.encode import encode
from extvec.corpus.layouts import Layout
from extvec.corpus.options import ReadOptions, TreeOptions

GOATS = Counter([("goats", "nsubj_inv_chew"), ("chew", "nsubj_goats")])
WINDOW = Counter([("goats", "chew"), ("chew", "goats")])
SENTENCES = [CUP_UD, [("#", 2, "dep"), ("<", 0, "root"), ("#tag", 2, "dep")], CUP_UD]


def table(row, before="", after="\n", head=""):
    """`row` is a format string, with a space for each tab."""

    def line(i, form, head, label):
        own = head or i
        values = {"i": i, "form": form, "head": head, "label": label, "own": own}
        return row.replace(" ", "\t").format(i0=i - 1, own0=own - 1, head0=head - 1, **values)

    return head + "".join(
        before + "".join(line(i, *token) + "\n" for i, token in enumerate(sentence, 1)) + after
        for sentence in SENTENCES
    )


KNOWN = {
    "CoreNLP": table("{i} {form} _ NN O {head} {label}"),
    "CoNLL-X's first eight": table("{i} {form} _ N NN _ {head} {label}"),
    "CoNLL-2009 gold": table("{i} {form} _ _ NN NN _ _ {head} 0 {label} dep _ _"),
    "CoNLL-2009 predicted": table("{i} {form} _ x _ NN _ _ _ {head} _ {label} _ _ A0"),
    "CoNLL-2009 with -1": table("{i} {form} _ x _ NN _ _ -1 {head} _ {label} _ _"),
    "declared": table("{label} {head} {form} {i}", head="# global.columns = DEPREL HEAD FORM ID\n"),
    "ten declared": table(
        "{i} _ {form} _ _ _ {label} {head} _ _",
        head="# global.columns = ID LEMMA FORM UPOS XPOS FEATS DEPREL HEAD DEPS MISC\n",
    ),
}
NAMED = {
    "form,_,_,id,head,deprel": table(
        "{form} x NN {i} {head} {label} more", '<s id="1">\n', "<g/>\n</s>\n", "<text>\n"
    ),
    "id,form,_,head,deprel": table("{i0} {form} NN {own0} {label}"),
    "ID,FORM,_,HEAD,DEPREL,_": table("{i0} {form} NN {own0} {label}", after=""),
    "id,form,pos,head,deprel": table("{i0} {form} NN {head0} {label}"),
    "id,form,_,_,_,_,head,deprel": table("{i0} {form} _ X _ _ {own0} {label} _ _"),
    "id,form,_,_,head,deprel": table("{i} {form} _ X {own} {label}"),
    "form,pos,head,deprel": table("{form} NN {head} {label}"),
    "pos,form,head,deprel": table("NN {form} {head} {label}").replace("\t", "  "),
}
SAVED = {
    "as written": lambda text: text,
    "on Windows": lambda text: "\ufeff" + text.replace("\n", " \r\n").rstrip(),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("layout", KNOWN)
def test_known_layouts_give_the_clean_files_pairs(pairs, file_of, layout, saved):
    assert pairs("ext", file_of(SAVED[saved](KNOWN[layout]))) == reference_pairs(SENTENCES, "ext")


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("fields", NAMED)
def test_other_tables_need_fields(cli, pairs, file_of, monkeypatch, fields, saved):
    path, expected = file_of(SAVED[saved](NAMED[fields])), reference_pairs(SENTENCES, "ext")
    for flags in ([], ["--model", "win5"], ["--model", "win5", "--skip-invalid"]):
        outcome = cli("pairs", path, *flags)
        assert outcome.status == 1 and "--fields" in outcome.err, flags
    assert pairs("ext", path, "--fields", fields) == expected
    monkeypatch.setattr(sources, "CHUNK_BYTES", 30)
    assert pairs("ext", path, "--fields", fields) == expected


def test_other_tools_files(cli, pairs, inputs, tmp_path):
    assert pairs("lg", inputs / "corenlp.conll") == GOATS
    assert pairs("lg", inputs / "extra-column.conllup") == GOATS
    vertical, fields = inputs / "vertical.xml", "form,lemma,pos,id,head,deprel"
    assert "--fields" in cli("pairs", "--model", "win5", vertical).err
    assert pairs("win5", vertical, "--fields", "form") == WINDOW
    assert cli("encode", vertical, "--fields", fields, "-o", tmp_path / "c").status == 0
    assert pairs("lg", tmp_path / "c") == GOATS
    model = extvec.train(vertical, fields=fields.split(","), column="lemma", min_count=1, dim=4)
    assert set(model.words.keys) == {"goat", "chew"}


@pytest.mark.parametrize(
    "text",
    [
        "Goats\tNNS\nchew\tVBP\n",
        "Goats NNS B-NP\nchew VBP B-VP\n\n",
        "Goats\tgoat\nchew\tchew\n\n",
        "<s>\nGoats\nchew\n</s>\n",
    ],
)
def test_tags_are_never_trained_as_words(cli, pairs, file_of, text):
    assert "--fields" in cli("pairs", "--model", "win5", file_of(text)).err
    assert pairs("win5", file_of(text), "--fields", "form") == WINDOW


@pytest.mark.parametrize(
    "text",
    [
        "0 5 7\n1 9 2\n\n2 4 4\n",
        "B01\tB07\tB12\nB07\tB01\tB09\n",
        "I like tea .\nI like milk .\n\nI hate rain .\n",
        "1\tGoats chew the grass slowly.\n2\tOwls hoot at the moon.\n",
        "<s> goats chew </s>\n<s> owls hoot </s>\n",
    ],
)
def test_text_that_resembles_a_table(file_of, text):
    assert encode(file_of(text), words=TreeOptions(no_tokenize=True)).tokens == len(text.split())


@pytest.mark.parametrize(
    ("fields", "cause"), [("id,token", "'token'"), ("form,form", "twice"), ("id,_", "the form")]
)
def test_unusable_fields(cli, inputs, fields, cause):
    assert cause in cli("pairs", inputs / "vertical.xml", "--fields", fields).err


def test_joined_files_must_declare_the_same_columns(cli, pairs, file_of):
    assert pairs("lg", file_of(KNOWN["declared"] * 2)) == reference_pairs(SENTENCES * 2, "lg")
    joined = file_of(conllu_text([CUP_UD]) + KNOWN["ten declared"])
    assert "line 9: global.columns changes" in cli("pairs", joined, "--skip-invalid").err


@pytest.mark.parametrize("name", ["no-heads.conllu", "dummy-heads.conllu"])
def test_tagged_but_not_parsed(cli, pairs, inputs, file_of, tmp_path, name):
    assert cli("encode", inputs / name, "-o", tmp_path / "c").status == 0
    for corpus in (inputs / name, tmp_path / "c"):
        assert pairs("win5", corpus) == WINDOW
        for command in (["pairs"], ["propstore", "build", "-o", tmp_path / "s"]):
            for flags in ([], ["--skip-invalid"]):
                outcome = cli(*command, corpus, *flags)
                assert outcome.status == 1 and "has no parse" in outcome.err

    mixed = file_of(conllu_text([CUP_UD]) + (inputs / name).read_text())
    assert pairs("win5", mixed) == WINDOW + reference_pairs([CUP_UD], "win5")
    assert "line 9: the sentence has no parse" in cli("pairs", mixed).err
    assert pairs("lg", mixed, "--skip-invalid") == reference_pairs([CUP_UD], "lg")


def test_roots_alone_are_no_parse(cli, file_of):
    assert "has no parse" in cli("pairs", file_of(conllu_text([[("a", 0, "root")] * 2]))).err


def words_and_contexts(sentences, model="lg"):
    trained = extvec.train(sentences, model, min_count=1, sample=0, dim=4, epochs=1, quiet=True)
    return set(trained.word_keys), set(trained.context_keys)


def test_stanzas_sentences(inputs):
    expected = {"goats", "chew"}, {"nsubj_goats", "nsubj_inv_chew"}
    (tokens,) = json.loads((inputs / "stanza.json").read_text())
    assert words_and_contexts([tokens]) == expected
    assert words_and_contexts([[{"id": [1, 2], "text": "Goatschew"}, *tokens]]) == expected
    sentence = type("Sentence", (), {"words": [], "to_dict": lambda self: tokens})()
    assert words_and_contexts([sentence]) == expected
    assert words_and_contexts(type("Document", (), {"sentences": [sentence]})()) == expected
    assert words_and_contexts([[{"text": "Goats"}, {"text": "chew"}]], "win5")[0] == expected[0]


def test_spacys_sentences():
    spacy = pytest.importorskip("spacy")
    words, heads = ["Goats", "\n", "chew", "Owls", "hoot"], [2, 0, 2, 4, 4]
    labels = ["nsubj", "dep", "ROOT", "nsubj", "ROOT"]
    doc = spacy.tokens.Doc(spacy.vocab.Vocab(), words, heads=heads, deps=labels)
    expected = (
        {"goats", "chew", "owls", "hoot"},
        {"nsubj_goats", "nsubj_inv_chew", "nsubj_owls", "nsubj_inv_hoot"},
    )
    for corpus in (doc, [doc], doc.sents, [list(each) for each in doc.sents]):
        assert words_and_contexts(corpus) == expected
    assert encode([doc]).sentences == 2
    assert words_and_contexts([doc[:4]])[1] == {"nsubj_goats", "nsubj_inv_chew"}
    unparsed = [spacy.tokens.Doc(doc.vocab, words)]
    assert words_and_contexts(unparsed, "win5")[0] == expected[0]
    with pytest.raises(ExtvecError, match="has no parse"):
        words_and_contexts(unparsed)


@pytest.mark.parametrize(
    "token", [{"id": 1, "word": "a", "head": 0}, {"text": None}, ("a", "DET"), SimpleNamespace()]
)
def test_an_unknown_shape_is_no_vocabulary(token):
    with pytest.raises(ExtvecError, match="a corpus is file names"):
        encode([[token]])


def test_a_bad_byte_costs_one_sentence(cli, pairs, inputs, file_of, monkeypatch):
    path = inputs / "one-bad-byte.conllu"
    assert "line 4: not UTF-8" in cli("pairs", path).err
    assert pairs("lg", path, "--skip-invalid") == Counter(
        [("cafés", "nsubj_inv_open"), ("open", "nsubj_cafés")]
    )
    first, second = path.read_bytes().split(b"\n\n")[:2]
    everywhere = b"# text = \xd5\n1-2\t\xd5" + b"\t_" * 8 + b"\n" + second + b"\xd5\n\n"
    for chunk_bytes in (1 << 20, 25, 40):
        monkeypatch.setattr(sources, "CHUNK_BYTES", chunk_bytes)
        with pytest.warns(ExtvecWarning, match="skipped 2 invalid"):
            path = file_of(first + b"\n\n" + everywhere * 2)
            assert encode(path, ReadOptions(skip_invalid=True, quiet=True)).tokens == 2


def test_a_bad_byte_in_text_or_in_another_encoding(cli, pairs, file_of):
    path = file_of(b"ow\x81s ho\x81t\nGoats chew\n")
    for flags in ([], ["--encoding", "cp1252"]):
        assert ", line 1: not " in cli("pairs", "--model", "win5", path, *flags).err
        assert pairs("win5", path, "--skip-invalid", *flags) == WINDOW


EDGES = b"a\x80\x8f\x90\x9f\xa0\xbf\xc1\xc2\xdf\xe0\xe1\xed\xef\xf0\xf4\xf5"


@given(
    st.integers(0, 70), st.lists(st.sampled_from(EDGES), max_size=4).map(bytes), st.text("é語😀")
)
def test_utf8_is_checked_as_python_does(padding, middle, end):
    data = b"a" * padding + middle + end.encode()
    is_valid = data.decode(errors="ignore").encode() == data
    assert Block(data, Layout("text"), []).complete == is_valid


def test_archives_are_named(cli, tmp_path):
    content = conllu_text([CUP_UD]).encode()
    for name, mode in (("a.tgz", "w:gz"), ("a.tar", "w"), ("a.conllu.xz", "w:xz")):
        with tarfile.open(tmp_path / name, mode) as archive:
            entry = tarfile.TarInfo("a.conllu")
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.conllu", content)
    for path in tmp_path.iterdir():
        cause = f"a {'zip' if path.suffix == '.zip' else 'tar'} archive; unpack it first"
        assert cause in cli("pairs", "--model", "win5", path).err
        assert path.suffix == ".zip" or cause in cli("neighbors", path, "cup").err


@pytest.mark.parametrize("times", [1, 400])
def test_compression_is_told_by_content(file_of, times):
    content = conllu_text([CUP_UD] * times).encode()
    assert encode(file_of(content, "a.conllu.gz")).sentences == times
    assert encode(file_of(gzip.compress(content), "a.conllu.xz")).sentences == times
    assert extvec.load_vectors(file_of("1 2\ncup 1 2\n", "a.vec.gz")).keys[0] == "cup"


def test_many_small_files(cli, pairs, tmp_path):
    for number in range(300):
        text = KNOWN["CoreNLP"] if number % 50 == 7 else conllu_text(SENTENCES).rstrip()
        pack = gzip.compress if number % 70 == 3 else bytes
        (tmp_path / f"{number:03}.conllu").write_bytes(pack(text.encode()))
    assert pairs("lg", tmp_path) == reference_pairs(SENTENCES * 300, "lg")
    (tmp_path / "123.conllu").write_text(conllu_text([CUP_UD]) + "1\tbroken\n")
    assert "123.conllu, line 9: expected 10" in cli("pairs", tmp_path).err


def test_a_partly_unparsed_sentence_in_memory():
    sentences = conllu.parse(conllu_text([CUP_UD] * 2))
    sentences[1][0]["head"] = None
    assert words_and_contexts(sentences, "win5")[0] == {form.lower() for form, _, _ in CUP_UD}
