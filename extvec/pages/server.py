"""Serves the pages to this computer alone."""

import hashlib
import socket
from base64 import b64encode
from typing import Any
from urllib.parse import quote, urlencode

from flask import Flask, Response, jsonify, redirect, request
from werkzeug.routing import BaseConverter
from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler, make_server

from extvec.errors import ExtvecError, in_terms_of_flags
from extvec.pages.render import MOST_CSV_LINES, MOST_PAGE_LINES, SCRIPT, Pages
from extvec.pages.study import LINES, Study

LOOPBACK = "127.0.0.1"
USUAL_PORT = 8642

_WARMING_RANK = 1000  # of a word that has a vector and a sketch, and whose page is quick
_SCRIPT_HASH = b64encode(hashlib.sha256(SCRIPT.encode()).digest()).decode()
_HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'none'; script-src 'sha256-{_SCRIPT_HASH}'; style-src 'unsafe-inline'; "
        "img-src data:; connect-src 'self'; form-action 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class _Addresses:
    is_live = True

    def front(self) -> str:
        return "/"

    def word(self, word: str, /, **arguments: str | None) -> str:
        if word in (".", ".."):  # which a browser would take for folders
            return self.page("word/", **arguments | {"q": word})
        return self.page(f"word/{quote(word, safe='')}", **arguments)

    def page(self, path: str, /, **arguments: str | None) -> str:
        query = urlencode({name: value for name, value in arguments.items() if value})
        return f"/{path}?{query}" if query else f"/{path}"


class _AnyText(BaseConverter):
    """A word may hold slashes, even at its start."""

    regex, part_isolating = ".*", False


class _QuietHandler(WSGIRequestHandler):
    def log_request(self, *_: Any) -> None:
        """The terminal needs no line for each page."""


def listen(port: int | None) -> socket.socket:
    """On this port, or by default on the usual one, or else on any that is free."""
    if not 0 <= (port or 0) < 1 << 16:
        raise ExtvecError(f"--port must be from 0 to 65535, not {port}")
    try:
        return socket.create_server((LOOPBACK, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return listen(0)
        raise ExtvecError(f"cannot listen on --port {port}: {error.strerror}") from error


def server_for(study: Study, listener: socket.socket) -> BaseWSGIServer:
    app = create_app(study)
    # The first word's page compiles the templates and opens the columns, so it is not the user's.
    page = _Addresses().word(list(study.corpus.words)[:_WARMING_RANK][-1])
    app.test_client().get(page)
    return make_server(
        LOOPBACK, 0, app, threaded=True, request_handler=_QuietHandler, fd=listener.fileno()
    )


def create_app(study: Study) -> Flask:
    app, links = Flask(__name__, static_folder=None), _Addresses()
    # Any other name could be a web site's, made to point here so that it can read the corpus.
    app.config["TRUSTED_HOSTS"] = [LOOPBACK, "localhost"]
    app.url_map.converters["text"], app.url_map.merge_slashes = _AnyText, False
    pages = Pages(study, links)

    @app.get("/")
    def front() -> str:
        return pages.render("front")

    @app.get("/search")
    def search() -> Any:
        typed = request.args.get("q", "").strip()
        if len(typed) > 1 and {*typed} & {*"*="}:
            return redirect(links.page("concordance", query=typed))
        return redirect(links.word(typed) if typed else "/")

    @app.get("/suggest")
    def suggest() -> Response:
        return jsonify(study.suggestions(request.args.get("q", "")))

    @app.get("/word/<text:typed>")
    def word(typed: str) -> Any:
        found = study.word(typed or request.args.get("q", ""))
        if not study.has(found):
            return pages.render("missing", word=found), 404
        return pages.render("word", **pages.word_facts(found, request.args.to_dict()))

    @app.get("/sentences")
    def sentences() -> str:
        asked = request.args
        found, pos = study.word(asked["word"]), asked.get("pos")
        top = MOST_PAGE_LINES if asked.get("more") else LINES
        examples = study.examples(found, pos, asked["relation"], asked["collocate"], top)
        facts = {"word": found, "pos": pos, "examples": examples, "is_sample": len(examples) == top}
        return pages.render("sentences", arguments=asked.to_dict(), **facts)

    @app.get("/concordance")
    def concordance() -> str:
        facts = pages.concordance_facts("", request.args)
        return pages.render("concordance", concordance=facts, arguments=request.args.to_dict())

    @app.get("/concordance.csv")
    def table() -> Response:
        lines = pages.search(request.args.get("query", ""), request.args, MOST_CSV_LINES)
        headers = {"Content-Disposition": "attachment; filename=concordance.csv"}
        # Without the byte order mark, Excel does not take it for UTF-8.
        return Response(lines.to_csv().encode("utf-8-sig"), mimetype="text/csv", headers=headers)

    @app.errorhandler(ExtvecError)
    def refuse(error: ExtvecError) -> tuple[str, int]:
        with in_terms_of_flags():
            return pages.render("error", message=str(error)), 400

    @app.errorhandler(404)
    def not_found(_: Exception) -> tuple[str, int]:
        return pages.render("error", message="There is no such page."), 404

    @app.after_request
    def restrict(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    return app
