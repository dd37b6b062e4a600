"""The stand-in for GitHub, with the endpoints of an App."""

import base64
import json
import threading
import time
from datetime import UTC, datetime
from urllib.parse import parse_qs, urlencode

import jwt
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from tests.forges.github import GitHub, Refusal, route
from tests.forges.server import Token

APP_ID, SLUG, SECRET = 4242, "patchbot-test", "a secret for tests"
BOT = f"{SLUG}[bot]"


def timestamp(seconds):
    return datetime.fromtimestamp(int(seconds), UTC).isoformat().replace("+00:00", "Z")


class AppGitHub(GitHub):
    token_seconds = 3600

    def __init__(self, folder, key):
        super().__init__(folder)
        self.key = key
        self.pem = key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption()).decode()
        self.suspended, self.minted, self.manifests = set(), [], []
        self.failed_deliveries = []
        """Each a delivery and the status that it got."""
        self.redelivered, self.inventories = [], 0
        self._listing_tokens = {}

    def create(self, name, files, installation=None, public=False):
        repo = super().create(name, files)
        repo.id, repo.installation, repo.public = len(self.repositories), installation, public
        return repo

    def _repository(self, request, name):
        if request.path.startswith(f"/{name}.git/") and not request.writes and self.repositories[name].public:
            request.token = request.token or Token("anonymous", None, False)
            return self.repositories[name]
        return super()._repository(request, name)

    def answer(self, request):
        if request.path.startswith(("/apps/", "/favicon")):
            return 200, {"Content-Type": "text/html"}, b"Install it?"
        if request.path.endswith("/settings/apps/new"):
            return self.register(request)
        status, headers, body = super().answer(request)
        return status, headers | ({"WWW-Authenticate": 'Basic realm="GitHub"'} if status == 401 else {}), body

    def register(self, request):
        manifest = json.loads(parse_qs(request.body.decode())["manifest"][0])
        self.manifests.append((request.path, manifest))
        query = urlencode({"code": "the-code", "state": request.query["state"]})
        return 302, {"Location": f"{manifest['redirect_url']}?{query}"}, b""

    def hold(self, method, pattern):
        """Keeps the next such request waiting. Returns an event for its arrival, and one that lets it go on."""
        arrived, proceed = threading.Event(), threading.Event()
        self.before(method, pattern, lambda: arrived.set() or proceed.wait(600))
        return arrived, proceed

    def authenticate(self, request):
        try:
            token = request.headers.get("Authorization", "").removeprefix("Bearer ")
            jwt.decode(token, self.key.public_key(), ["RS256"], issuer=str(APP_ID))
        except jwt.PyJWTError as error:
            raise Refusal(401, "A JSON web token could not be decoded") from error

    def installed(self, installation):
        return [repo for repo in self.repositories.values() if repo.installation == installation]

    @route("GET", "/app", public=True)
    def get_app(self, request):
        self.authenticate(request)
        return 200, {"id": APP_ID, "slug": SLUG}

    @route("GET", "/app/installations", public=True)
    def list_installations(self, request):
        self.authenticate(request)
        ids = sorted({repo.installation for repo in self.repositories.values()} - {None})
        self.inventories += 1
        return 200, [{"id": id, "suspended_at": timestamp(0) if id in self.suspended else None} for id in ids]

    @route("POST", "/app/installations/{installation_id}/access_tokens", public=True)
    def mint(self, request, installation_id):
        self.authenticate(request)
        installation = int(installation_id)
        names = {repo.id: repo.name for repo in self.installed(installation)}
        if not names:
            raise Refusal(404, "Not Found")
        if installation in self.suspended:
            raise Refusal(403, "This installation has been suspended")
        if request.json == {"permissions": {"metadata": "read"}}:
            token = self.issue_token(BOT, "no repository's contents", write=False)
            self._listing_tokens[token] = installation
        else:
            (id,) = request.json["repository_ids"]  # Any wider token fails the test.
            if id not in names:
                raise Refusal(422, "There is at least one repository that does not exist or is not accessible")
            token = self.issue_token(BOT, names[id])
            self.minted.append(token)
        return 201, {"token": token, "expires_at": timestamp(time.time() + self.token_seconds)}

    @route("GET", "/installation/repositories")
    def list_repositories(self, request):
        repos = self.installed(self._listing_tokens[request.headers["Authorization"].split()[1]])
        listed = [{"id": repo.id, "full_name": repo.name, "archived": False} for repo in repos]
        return 200, {"total_count": len(listed), "repositories": listed}

    @route("GET", "/repos/{owner}/{repo}/contents/{path}")
    def get_file(self, request, repo, path):
        if (text := repo.read("main", path)) is None:
            raise Refusal(404, "Not Found")
        return 200, {"type": "file", "encoding": "base64", "content": base64.encodebytes(text.encode()).decode()}

    @route("GET", "/app/hook/deliveries", public=True)
    def list_deliveries(self, request):
        self.authenticate(request)
        return 200, [
            {"id": id, "guid": delivery.id, "status_code": status, "delivered_at": timestamp(delivery.time)}
            for id, (delivery, status) in enumerate(self.failed_deliveries, start=1)
        ][::-1]

    @route("POST", "/app/hook/deliveries/{delivery_id}/attempts", public=True)
    def redeliver(self, request, delivery_id):
        self.authenticate(request)
        self.redelivered.append(self.failed_deliveries[int(delivery_id) - 1][0])
        return 202, {}

    @route("POST", "/app-manifests/{code}/conversions", public=True)
    def convert_manifest(self, request, code):
        if code != "the-code" or not self.manifests:
            raise Refusal(404, "Not Found")
        page = f"{self.server_url}/apps/{SLUG}"
        return 201, {"id": APP_ID, "slug": SLUG, "html_url": page, "pem": self.pem, "webhook_secret": SECRET}
