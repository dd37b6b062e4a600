import pytest

from patchbot.verify.masking import masked


@pytest.mark.parametrize(
    "line",
    [
        "fatal: unable to access 'https://me:hunter2@example.org/a.git/'",
        "pip install --index-url https://hunter2@example.org/simple",
        "+ export DB_PASSWORD=hunter2",
        'config: {"api_key": "hunter2 and more"}',
        "password: hunter2",
        "mysql --password hunter2 --host db",
        "mysqldump -uroot -phunter2 db",
        "sshpass -p hunter2 ssh host",
        "docker login -u me -p hunter2",
        "GET /a?access_token=hunter2&page=1",
        "> Authorization: Basic hunter2",
        "curl -u me:hunter2 https://example.org",
        "machine example.org login me password hunter2",
        "//registry.example.org/:_authToken=hunter2",
        "pushing with ghp_hunter2hunter2hunter2",
        "hunter2+" * 8,
    ],
)
def test_what_looks_like_a_credential_is_masked(line):
    assert "hunter2" not in masked(f"Before.\n{line}\nAfter.")
    assert masked(f"Before.\n{line}\nAfter.").split("\n")[::2] == ["Before.", "After."]


@pytest.mark.parametrize(
    "line",
    [
        "parser.c:12:5: error: expected ';' before '}' token",
        "token.c:3:1: error: 'token == NULL' is always false",
        "error[E0433]: failed to resolve Token::Comma",
        "the password is too short",
        "mkdir -p build",
        "login.c:3: error: cc -pipe failed",
        "see https://example.org/a@b and me@example.org",
        "ab" * 32,
    ],
)
def test_an_ordinary_log_stays_readable(line):
    assert masked(line) == line


def test_the_values_of_secret_variables_are_masked_wherever_they_appear(monkeypatch):
    monkeypatch.setenv("SIGNING_KEY", "first line\nsecond line")
    monkeypatch.setenv("https_proxy", "http://me:swordfish@proxy")
    assert masked("second line; swordfish; Packager") == "***; ***; Packager"
