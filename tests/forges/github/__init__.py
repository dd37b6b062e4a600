"""A strict GitHub on loopback, backed by real bare repositories. Subclass it and add `@route`s to extend it."""

from tests.forges.github.graphql import GraphQL
from tests.forges.github.rest import Rest
from tests.forges.server import Refusal, route

__all__ = ["GitHub", "Refusal", "route"]


class GitHub(Rest, GraphQL):
    def environment(self, repo, token):
        addresses = {"GITHUB_API_URL": self.api_url, "GITHUB_SERVER_URL": self.server_url}
        return {"GITHUB_TOKEN": token, "GITHUB_REPOSITORY": repo.name, **addresses}
