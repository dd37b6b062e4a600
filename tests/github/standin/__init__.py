"""A strict GitHub on loopback, backed by real bare repositories. Subclass it and add `@route`s to extend it."""

from tests.github.standin.graphql import GraphQL
from tests.github.standin.rest import Rest
from tests.github.standin.server import Refusal, route

__all__ = ["GitHub", "Refusal", "route"]


class GitHub(Rest, GraphQL):
    pass
