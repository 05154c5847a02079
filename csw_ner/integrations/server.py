"""A tagger behind HTTP, with one page to try it on."""

from csw_ner.errors import require

require("serve", "The server")

# ruff: noqa: E402
from collections.abc import Callable, Coroutine
from typing import Annotated, Any, Self

from anyio import CapacityLimiter, to_thread
from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from fastapi.routing import APIRoute
from pydantic import BaseModel, ConfigDict, Field, model_validator

from csw_ner import __version__
from csw_ner.errors import InputError
from csw_ner.limits import MAX_REQUEST_BYTES, MAX_REQUEST_TEXTS
from csw_ner.model.results import Entity, Word
from csw_ner.reports.pages import TEMPLATES, LanguagePalette, Palette
from csw_ner.reports.terminal import json_line
from csw_ner.runtime import thread_count
from csw_ner.tagging.tagger import Tagger

__all__ = ["create_app"]


class Query(BaseModel):
    """One `text`, or several `texts`."""

    model_config = ConfigDict(extra="forbid")

    text: str | None = None
    texts: Annotated[list[str], Field(max_length=MAX_REQUEST_TEXTS)] | None = None
    explain: bool = False
    languages: bool = False
    min_score: Annotated[float, Field(ge=0, le=1)] | None = None

    @model_validator(mode="after")
    def _check_that_there_is_one(self) -> Self:
        if (self.text is None) == (self.texts is None):
            raise ValueError('give either "text" or "texts"')
        return self


class Result(BaseModel):
    text: str
    entities: list[Entity]
    words: list[Word] | None = None


class Results(BaseModel):
    results: list[Result]


class Refusal(BaseModel):
    detail: str


class _LimitedRoute(APIRoute):
    """Stops reading at the limit, whether or not the request has announced its length."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def limited(request: Request) -> Response:
            size = 0

            async def receive() -> Any:
                nonlocal size
                message = await request.receive()
                if (size := size + len(message.get("body", b""))) > MAX_REQUEST_BYTES:
                    raise HTTPException(
                        413, f"A request may have {MAX_REQUEST_BYTES:,} bytes. Send fewer texts at once."
                    )
                return message

            return await handle(Request(request.scope, receive))

        return limited


def create_app(tagger: Tagger, *, min_score: float = 0.0) -> FastAPI:
    """Return the app that `csw-ner serve` runs, to run or mount yourself.

    Args:
        tagger: What answers.
        min_score: For requests that give none.

    Returns:
        An app with `POST /tag`, `GET /health`, `GET /openapi.json` and a page at `/`.

    Example:
        app = create_app(csw_ner.load("spanglish"))
    """
    tagger.tag(["Vamos"], min_score=min_score)  # so that the runtime has started, and a fault shows now
    types, colour = [label[2:] for label in tagger.labels[1::2]], Palette()
    page = TEMPLATES.get_template("playground.html").render(
        colours=[[name, colour(name)] for name in types],
        languages=list(zip(tagger.languages, map(LanguagePalette(), tagger.languages))),
    )
    # More threads than cores would only slow each other down, and leave none for /health.
    turns = CapacityLimiter(thread_count())
    # FastAPI's own pages of documentation load their scripts from the internet.
    app = FastAPI(title="csw-ner", version=__version__, docs_url=None, redoc_url=None)
    app.router.route_class = _LimitedRoute

    def answer(query: Query) -> Response:
        texts = [query.text] if query.texts is None else query.texts
        least = min_score if query.min_score is None else query.min_score
        tagged = tagger.tag(texts, explain=query.explain, languages=query.languages, min_score=least)
        results = [result.to_dict() for result in tagged]
        return _json(results[0] if query.texts is None else {"results": results})

    @app.post("/tag", response_model=Result | Results, responses={413: {"model": Refusal}, 422: {"model": Refusal}})
    async def tag(query: Query) -> Response:
        """Find the entities in `text`, or in each of `texts`. Offsets are half-open, and count characters."""
        return await to_thread.run_sync(answer, query, limiter=turns)

    @app.get("/health")
    async def health() -> dict[str, Any]:
        """The model's types and language ids, and the limits on a request."""
        limits = {"bytes": MAX_REQUEST_BYTES, "texts": MAX_REQUEST_TEXTS}
        return {"status": "ok", "types": types, "languages": tagger.languages, "limits": limits}

    app.get("/", include_in_schema=False)(lambda: HTMLResponse(page))
    app.exception_handler(InputError)(lambda _request, error: _json({"detail": str(error)}, 422))
    app.exception_handler(RequestValidationError)(_explain_refusal)
    unreadable = {"detail": "The request cannot be read. Send JSON in UTF-8, nested no deeper than it needs."}
    app.exception_handler(400)(lambda _request, _error: _json(unreadable, 422))
    return app


def _explain_refusal(request: Request, error: RequestValidationError) -> Response:
    """Explain a bad request in one line, without the copy of it that FastAPI would send back."""
    if "json" not in request.headers.get("content-type", ""):
        return _json({"detail": "Send JSON, with the header Content-Type: application/json."}, 422)
    fault = error.errors()[0]
    return _json(
        {"detail": f"{'.'.join(map(str, fault['loc'])):.200}: {fault['msg'].removeprefix('Value error, ')}"}, 422
    )


def _json(content: object, status: int = 200) -> Response:
    return Response(json_line(content), status, media_type="application/json")
