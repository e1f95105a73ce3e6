"""The EventCorefBank (ECB) and ECB+, as published."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from extvec.coref.documents import Document, Mention
from extvec.errors import ExtvecError
from extvec.storage.lines import read_lines
from extvec.storage.tables import split_line

SENTENCE_LIST = "ECBplus_coreference_sentences.csv"
_PUBLISHED_NAME = re.compile(r"\d+_\d+ecb(plus)?")

# The files look like XML, but have no root and a bare "&".
_MENTION = re.compile(r'<MENTION CHAIN="([^"]*)">(.*?)</MENTION>')
_TAG = re.compile(r"</?MENTION\b", re.IGNORECASE)


def read_folder(folder: Path, encoding: str) -> list[Document]:
    """Each document's topic is the name of the folder that holds it."""
    inline, standoff = _files(folder, "*.ecb"), _files(folder, "*ecb*.xml")
    if inline and standoff:
        raise ExtvecError(f"{folder} holds both ECB and ECB+: give the folder of one")
    if not inline and not standoff:
        raise ExtvecError(f"{folder}: no ECB (*.ecb) or ECB+ (*ecb*.xml) files; is it unpacked?")
    if inline:
        return [_read_ecb(path, encoding) for path in inline]
    listed = _listed_sentences(folder)
    documents = [_read_ecb_plus(path, listed) for path in standoff]
    if listed is None and all(_PUBLISHED_NAME.fullmatch(path.stem) for path in standoff):
        raise ExtvecError(
            f"{folder}: ECB+'s chains are complete only in the sentences that {SENTENCE_LIST} "
            "lists; put that file, which is published with the corpus, in or beside the folder"
        )
    return documents


def _files(folder: Path, pattern: str) -> list[Path]:
    def numerically(path: Path) -> list[str]:
        return [part.zfill(20) for part in re.split(r"([0-9]+)", str(path))]

    # An archive made on a Mac has a hidden twin of each file.
    found = (path for path in folder.rglob(pattern) if not path.name.startswith("."))
    return sorted(found, key=numerically)


def _read_ecb(path: Path, encoding: str) -> Document:
    topic = path.absolute().parent.name
    document = Document(topic, f"{topic}/{path.stem}")
    for number, line in read_lines(path, encoding):
        text, *rest = _MENTION.split(line)
        for chain, words, after in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
            name = f"{document.name}:{len(document.mentions) + 1}"
            place = len(document.sentences), len(text), len(text + words)
            document.mentions.append(Mention(name, *place, chain or None))
            text += words + after
        if _TAG.search(text):
            raise ExtvecError(
                f'{path}, line {number}: expected <MENTION CHAIN="1">words</MENTION>, on one line'
            )
        if text.strip():
            document.sentences.append(text)
    return document


def _listed_sentences(folder: Path) -> set[tuple[str, str]] | None:
    """The (document, sentence number) pairs whose coreference the annotators checked."""
    above = [parent / SENTENCE_LIST for parent in folder.resolve().parents[:2]]
    for path in filter(Path.is_file, [*folder.rglob(SENTENCE_LIST), *above]):
        rows = [split_line(line, ",") for _, line in read_lines(path)]
        if rows[:1] != [["Topic", "File", "Sentence Number"]] or {len(r) for r in rows} - {0, 3}:
            raise ExtvecError(f"{path}: expected the columns Topic,File,Sentence Number")
        return {(f"{topic}_{name}", number) for topic, name, number in filter(None, rows[1:])}
    return None


def _read_ecb_plus(path: Path, listed: set[tuple[str, str]] | None) -> Document:
    try:
        root = ElementTree.parse(path).getroot()
        return _standoff_document(root, path, listed)
    except ElementTree.ParseError as error:
        raise ExtvecError(f"{path}: not XML ({error})") from error
    except KeyError as error:
        raise ExtvecError(f"{path}: not an ECB+ document ({error} is missing)") from error


def _standoff_document(
    root: ElementTree.Element, path: Path, listed: set[tuple[str, str]] | None
) -> Document:
    sentences: dict[str, str] = {}
    places: dict[str, tuple[str, int, int]] = {}
    for token in root.iter("token"):
        number, word = token.attrib["sentence"], (token.text or "").strip()
        before = sentences.get(number, "")
        sentences[number] = f"{before} {word}".strip()
        places[token.attrib["t_id"]] = number, len(before) + bool(before), len(sentences[number])
    events = list(_events(root, places))
    # Half of the documents open with the address that they were taken from.
    if sentences.get("0", "").startswith(("http", "www")) and all(p[0] != "0" for _, p in events):
        del sentences["0"]
    kept = {number: i for i, number in enumerate(n for n, text in sentences.items() if text)}
    document = Document(path.absolute().parent.name, path.stem, [sentences[n] for n in kept])
    chains = {
        source.attrib["m_id"]: relation.get("note") or f"{path.stem}:{relation.attrib['r_id']}"
        for relation in root.iterfind("Relations/*")
        if relation.tag in ("CROSS_DOC_COREF", "INTRA_DOC_COREF")
        for source in relation.iter("source")
    }
    for m_id, (number, start, end) in events:
        if listed is None or (path.stem, number) in listed:
            name = f"{path.stem}:{m_id}"
            document.mentions.append(
                Mention(name, kept[number], start, end, chains.get(m_id, name))
            )
    document.mentions.sort(key=lambda mention: (mention.sentence, mention.start))
    return document


def _events(
    root: ElementTree.Element, places: dict[str, tuple[str, int, int]]
) -> Iterator[tuple[str, tuple[str, int, int]]]:
    """Each event mention's id and place. Of a discontinuous one, the first stretch."""
    for markable in root.iterfind("Markables/*"):
        anchors = sorted(places[anchor.attrib["t_id"]] for anchor in markable.iter("token_anchor"))
        if anchors and markable.tag.startswith(("ACTION_", "NEG_ACTION_")):
            number, start, end = anchors[0]
            for other, next_start, next_end in anchors[1:]:
                if other == number and next_start <= end + 1:
                    end = next_end
            yield markable.attrib["m_id"], (number, start, end)
