"""The HTTP side: a delivery is verified, stored, then answered."""

import asyncio
import hmac
import logging
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from tempfile import SpooledTemporaryFile

import msgspec
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from sqlalchemy.exc import SQLAlchemyError
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from patchbot.app import events
from patchbot.app.metrics import Metrics
from patchbot.app.payloads import Payload
from patchbot.app.store import Store

MAX_BODY = 25 * 2**20  # GitHub sends nothing larger.
MAX_BODY_IN_MEMORY = 2**20
READ_SECONDS = 30
POSTGRES_WRITERS = 6
DELIVERY_ID = re.compile(r"[!-~]{1,200}")

logger = logging.getLogger(__name__)


class Refusal(Exception):
    def __init__(self, status: int, reason: str) -> None:
        self.status, self.reason = status, reason


class TooLarge(PlainTextResponse):
    """Answers at once, then lets the sender finish, since most read no answer until they have."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
        await send({"type": "http.response.body", "body": self.body, "more_body": True})
        with suppress(TimeoutError):
            async with asyncio.timeout(5):
                while (await receive()).get("more_body"):
                    pass
        await send({"type": "http.response.body"})


def webhook_route(secret: str, store: Store, metrics: Metrics) -> Route:
    # Deliveries wait here, in order. Waiting for a connection instead, a newcomer could overtake them again and again.
    writers = ThreadPoolExecutor(1 if store.engine.dialect.name == "sqlite" else POSTGRES_WRITERS)

    async def webhook(request: Request) -> Response:
        event = request.headers.get("x-github-event", "")
        with metrics.answer_seconds.time():
            try:
                body = await signed_body(request, secret)
                delivery = request.headers.get("x-github-delivery", "")
                status, text = await asyncio.wrap_future(writers.submit(receive, store, delivery, event, body))
            except Refusal as refusal:
                status, text = refusal.status, refusal.reason
        metrics.deliveries.labels(event if event in events.EVENTS else "other", status).inc()
        return (TooLarge if status == 413 else PlainTextResponse)(text, status)

    return Route("/webhook", webhook, methods=["POST"])


def monitoring_routes(store: Store, metrics: Metrics) -> list[Route]:
    def health(_: Request) -> Response:
        try:
            with store.transaction() as records:
                records.sql("SELECT 1")
        except SQLAlchemyError:
            return PlainTextResponse("the database does not answer", 503)
        return PlainTextResponse("ok")

    def measurements(_: Request) -> Response:
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    return [Route("/healthz", health), Route("/metrics", measurements)]


async def signed_body(request: Request, secret: str) -> bytes:
    """Until it is verified a large body stays on disk, so that strangers cannot fill the memory."""
    too_large = Refusal(413, f"the body is larger than {MAX_BODY} bytes")
    if int(request.headers.get("content-length", 0)) > MAX_BODY:
        raise too_large
    digest = hmac.new(secret.encode(), digestmod="sha256")
    with SpooledTemporaryFile(MAX_BODY_IN_MEMORY) as body:
        try:
            async with asyncio.timeout(READ_SECONDS):
                async for chunk in request.stream():
                    if body.tell() + len(chunk) > MAX_BODY:
                        raise too_large
                    body.write(chunk)
                    digest.update(chunk)
        except (TimeoutError, ClientDisconnect) as error:
            raise Refusal(408, "the body did not arrive") from error
        signature = request.headers.get("x-hub-signature-256", "")
        if not hmac.compare_digest(signature.encode(), f"sha256={digest.hexdigest()}".encode()):
            raise Refusal(401, "the signature is missing or wrong")
        body.seek(0)
        return body.read()


def receive(store: Store, delivery: str, event: str, body: bytes) -> tuple[int, str]:
    if not event or not DELIVERY_ID.fullmatch(delivery):
        raise Refusal(400, "X-GitHub-Event or X-GitHub-Delivery is missing")
    try:
        payload = msgspec.json.decode(body, type=Payload) if event in events.EVENTS else Payload()
    except (ValueError, RecursionError) as error:
        raise Refusal(400, f"the body is no {event} event: {error}") from error
    try:
        with store.transaction() as records:
            if not records.accept(delivery):
                return 200, "accepted before"
            events.record(event, payload, records)
    except SQLAlchemyError as error:
        logger.error("could not store delivery %s: %s", delivery, error)
        raise Refusal(503, "could not store the delivery") from error
    return 202, "accepted"
