import logging
import socket
from typing import Annotated

from typer import Option

from csw_ner.cli import options
from csw_ner.cli.model import Opening, opens_a_model
from csw_ner.errors import InputError
from csw_ner.files.lines import DEFAULT_ENCODING

logger = logging.getLogger(__name__)


@opens_a_model
def serve(
    model: options.Model,
    host: Annotated[
        str, Option(help="The address to listen on. Anyone who can reach it can use the model.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any that is free.")] = 8000,
    min_score: options.MinScore = 0.0,
    encoding: options.Encoding = DEFAULT_ENCODING,
    *,
    opening: Opening,
) -> None:
    """Answer POST /tag over HTTP, with a page at / to try the model on.

    Example: csw-ner serve spanglish --port 8000
    """
    from csw_ner.integrations.server import create_app

    app = create_app(opening.open(model, encoding), min_score=min_score)
    import uvicorn

    is_ipv6 = ":" in host
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if is_ipv6 else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        raise InputError(f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another.") from error
    # Without it, each answer on a connection that is kept open would wait 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    logger.info("Serving %s at http://%s:%d/", model, f"[{host}]" if is_ipv6 else host, listener.getsockname()[1])
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
