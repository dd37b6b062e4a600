"""A job's end of the line to its worker."""

import threading
import time
from multiprocessing.connection import Connection

import msgspec

from patchbot.app.jobs import NeedToken, Order, Result, Token

RENEW_MARGIN = 600


class Channel:
    def __init__(self, descriptor: int) -> None:
        self.connection = Connection(descriptor)
        self.lock = threading.Lock()
        self.current = Token("", 0)

    def order(self) -> Order:
        return msgspec.json.decode(self.connection.recv_bytes(), type=Order)

    def token(self) -> str:
        """One with minutes left. A token that GitHub revokes early fails the job, and its retry gets another."""
        with self.lock:
            if self.current.expires - time.time() < RENEW_MARGIN:
                self.connection.send_bytes(msgspec.json.encode(NeedToken()))
                self.current = msgspec.json.decode(self.connection.recv_bytes(), type=Token)
            return self.current.value

    def finish(self, result: Result) -> None:
        self.connection.send_bytes(msgspec.json.encode(result))
