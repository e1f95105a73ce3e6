"""The pages as HTML. The server and the single file differ only in where their links lead."""

from collections.abc import Mapping
from importlib.resources import files
from typing import Any, Protocol

from jinja2 import Environment, PackageLoader, StrictUndefined

from extvec.errors import ExtvecError
from extvec.pages import layout
from extvec.pages import study as sizes
from extvec.pages.filters import conditions
from extvec.pages.study import CONTEXT, LINES, Study, Word, as_term, main_tags

MOST_CSV_LINES, MOST_PAGE_LINES = 50_000, 500
SCRIPT = files("extvec.pages").joinpath("templates/script.js").read_text("utf-8")

_MOST_TOKENS_AWAITED = 3_000_000

Arguments = Mapping[str, str]


class Links(Protocol):
    is_live: bool  # whether there is a server to ask

    def front(self) -> str: ...

    def word(self, word: str, /, **arguments: str | None) -> str | None:
        """None if there is no such page."""


class Pages:
    def __init__(self, study: Study, links: Links) -> None:
        self._study, self._links = study, links
        self._templates = templates = Environment(
            loader=PackageLoader("extvec.pages"),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        templates.filters["number"] = "{:,}".format
        templates.globals.update(
            study=study,
            links=links,
            sizes=sizes,
            layout=layout,
            as_term=as_term,
            main_tags=main_tags,
            script=SCRIPT,
            most_csv_lines=MOST_CSV_LINES,
            most_page_lines=MOST_PAGE_LINES,
        )

    def render(self, template: str, **facts: Any) -> str:
        return self._templates.get_template(f"{template}.html").render(facts)

    def word_facts(self, word: Word, arguments: Arguments) -> dict[str, Any]:
        study = self._study
        pos = arguments.get("pos") if arguments.get("pos") in word.tags else None
        pos = pos or next(iter(word.tags), None)
        concordance = self.concordance_facts(word.query, arguments)
        is_whole = concordance["query"] == word.query and not conditions(arguments)
        lines = concordance["lines"] if is_whole else None
        return {
            "word": word,
            "arguments": arguments,
            "frequency": lines.total if lines else study.frequency(word),
            "pos": pos,
            "groups": self._group_facts(word, bool(arguments.get("explain"))),
            "neighbors": study.neighbors(word, with_rare=bool(arguments.get("rare"))),
            "sketch": study.sketch(word, pos, examples=0 if self._links.is_live else 3),
            "concordance": concordance,
        }

    def _group_facts(self, word: Word, is_asked: bool) -> dict[str, Any] | None:
        """Empty while a large corpus is still being indexed, unless the reader asks to wait."""
        groups, is_asked = self._study.groups, is_asked or not self._links.is_live
        if not groups or len(word.text.split()) > 1:
            return None
        if groups.is_ready or is_asked or self._study.corpus.tokens <= _MOST_TOKENS_AWAITED:
            return groups.of_word(word.text, is_asked)
        return {}

    def concordance_facts(self, query: str, arguments: Arguments) -> dict[str, Any]:
        """A wrong filter is shown beside its form."""
        query = arguments.get("query") or query
        try:
            top = MOST_PAGE_LINES if arguments.get("more") else LINES
            return {"query": query, "lines": self.search(query, arguments, top), "error": None}
        except ExtvecError as error:
            return {"query": query, "lines": None, "error": str(error)}

    def search(self, query: str, arguments: Arguments, top: int) -> Any:
        where, sort = conditions(arguments), arguments.get("sort") or None
        return self._study.corpus.search(query, where=where, sort=sort, top=top, context=CONTEXT)
