"""The front page and some words' pages as one file, which needs neither a server nor a script."""

from collections.abc import Sequence

from extvec.errors import ExtvecError
from extvec.pages.render import Pages
from extvec.pages.study import Study, Word, main_tags


class _Anchors:
    """A word has a page for each of its parts of speech."""

    is_live = False

    def __init__(self, words: Sequence[Word]) -> None:
        self.pages = [(word, pos) for word in words for pos in main_tags(word) or [""]]

    def front(self) -> str:
        return "#front"

    def word(self, word: str, /, **arguments: str | None) -> str | None:
        for number, (each, pos) in enumerate(self.pages):
            if each.text.lower() == word.lower() and arguments.get("pos") in (None, pos):
                return f"#page-{number}"
        return None


def single_file(study: Study, typed: Sequence[str]) -> str:
    words = [study.word(text) for text in dict.fromkeys(typed)]
    if missing := [word.text for word in words if not study.has(word)]:
        raise ExtvecError(f"--words: the corpus does not have {', '.join(map(repr, missing))}")
    links = _Anchors(words)
    pages = Pages(study, links)
    facts = (pages.word_facts(word, {"pos": pos}) for word, pos in links.pages)
    return pages.render("single_file", words=words, pages=facts)
