"""Every fake secret is joined from pieces, so that no scanner finds one in this file."""

import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from keybook.model.credentials import Credential, find_credentials, redact_credentials
from tests.credential_forms import DEVELOPMENT_FORMS

BODY = "a1B2" * 9
PASSWORD = "Tr0ub" + "4dor&3"
BEGIN = "-----BEGIN " + "{0}-----"
END = "-----END " + "{0}-----"
RSA = "RSA PRIVATE" + " KEY"

TOKENS = [
    ("a GitHub token", "ghp" + "_" + BODY),
    ("a GitHub token", "ghp" + "_" + "abcdefghijklmnopqrstuvwxyz0123456789"),
    ("a GitHub token", "ghp" + "_" + "a" * 36),
    ("a GitHub token", "github" + "_pat_" + BODY + "_" + BODY),
    ("a GitLab token", "glpat" + "-" + BODY[:20]),
    ("an AWS access key", "AK" + "IA" + "ABCDEFGHIJKLMNOP"),
    ("a Google API key", "AI" + "za" + BODY[:35]),
    ("a Slack token", "xox" + "b-1234567890-" + BODY),
    ("a Slack token", "xox" + "b-1234-5678-abcdefghijkl"),
    ("a Stripe secret key", "sk" + "_live_" + BODY),
    ("an OpenAI API key", "sk" + "-proj-" + BODY),
    ("an Anthropic API key", "sk" + "-ant-api03-" + BODY),
    ("an npm token", "npm" + "_" + BODY),
    ("a PyPI token", "pypi" + "-AgEI" + BODY),
    ("a Hugging Face token", "hf" + "_" + BODY),
    ("a SendGrid API key", "SG" + "." + BODY[:22] + "." + BODY),
    ("a signed JWT", "ey" + "JhbGciOiJIUzI1NiJ9." + "ey" + "JzdWIiOiIxIn0." + BODY),
]


@pytest.mark.parametrize(("kind", "token"), TOKENS)
def test_token_kind_and_span_are_reported(kind: str, token: str) -> None:
    assert find_credentials(f"token: {token}.") == [Credential(kind, 7, 7 + len(token))]


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("postgres://app:{}@db.internal:5432/app", "swordfish"),
        ("redis://:{}@cache/a@b", "p@ss" + "w0rd"),
        ("amqp://app:{}@queue", "ab/" + "cd9+Q"),
        ("db.password: {}", "hunter" + "2"),
        ("db.password.prod: {}", PASSWORD),
        ("db.password: {}", "correct-horse" + "-battery-staple"),
        ("The admin password is {}.", PASSWORD),
        ("The password for the staging database is `{}`", PASSWORD),
        ('{{"password": "{}"}}', "sword" + "fish"),
        ("**Password:** {}", PASSWORD),
        ("mysql --password {} app", PASSWORD),
        ("API_KEY={}", BODY),
        ("client_secret: {}", "abcd" * 4),
        ("API_KEY={} and more", BODY * 20),
        ("deploy.token: {}", "abcdefghijklm" + "nopqrstuvwxyz"),
        ("aws_secret_access_key = {}", BODY + "/k+Q"),
        ("AccountName=a;AccountKey={};EndpointSuffix=b", BODY + "=="),
        ("Authorization: Bearer {}", BODY),
        ("Authorization: Basic {}", "YWRtaW46" + "aHVudGVyMg=="),
        ("https://hooks.slack.com/{}", "services/T01/B02/" + BODY),
    ],
)
def test_only_the_secret_is_redacted(template: str, secret: str) -> None:
    assert redact_credentials(template.format(secret)) == template.format("[redacted]")


@pytest.mark.parametrize("name", [RSA, "OPENSSH PRIVATE" + " KEY", "PGP PRIVATE" + " KEY BLOCK"])
@pytest.mark.parametrize("separator", ["\n", "\\n", " "])
@pytest.mark.parametrize("body", ["abc", "MIIEow...", BODY])
def test_a_private_key_is_redacted_whole(name: str, separator: str, body: str) -> None:
    key = separator.join([BEGIN, body, END]).format(name)
    assert redact_credentials(f"a {key} b") == "a [redacted] b"


def test_private_key_without_end_marker_is_redacted() -> None:
    assert redact_credentials(BEGIN.format(RSA) + "\n" + BODY) == "[redacted]"


@pytest.mark.parametrize(
    "text",
    [
        "The token is read from $DEPLOY_TOKEN",
        "password: ${DB_PASSWORD}",
        "password: <password>",
        "password: {{db_password}}",
        "password: ********",
        'password = os.environ["DB_PASSWORD"]',
        "db.password: vault:secret/db2#password",
        "db.password: secret/prod/db2",
        "db.password: 1Password",
        "auth.token.format: Opaque session tokens",
        "auth.password.min_length: 12",
        "auth.password: bcrypt with 12 rounds",
        "auth.password: argon2id",
        "auth.password: 12-character minimum",
        "auth.password: NIST-800-63B compliant",
        "auth.token: JWT-RS256",
        "auth.token: 15-minute expiry",
        "The password is required.",
        "Use basic authentication or Bearer authentication.",
        "commit " + "3f2a9c1b" * 5,
        "token: 123e4567-e89b-12d3-a456-426614174000",
        "api_key: pk" + "_live_" + BODY,
        "API_KEY=your-api-key-here",
        "ghp" + "_" + "x" * 36,
        "AK" + "IA" + "IOSFODNN7EXAMPLE",
        "sk-learn-pipeline-for-the-ranker",
        "postgres://user:password@host/db",
        "postgres://app:${PASSWORD}@host/db",
        "https://host:8080/@scope/package",
        f"It starts with {BEGIN} and ends with {END}".format(RSA),
        f"{BEGIN}\n...\n{END}".format(RSA),
        f"{BEGIN}\n{BODY}\n{END}".format("PUBLIC KEY"),
    ],
)
def test_references_prose_and_placeholders_are_accepted(text: str) -> None:
    assert find_credentials(text) == []


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.text(), st.sampled_from(TOKENS), st.text())
def test_a_token_never_survives_redaction(
    before: str, kind_and_token: tuple[str, str], after: str
) -> None:
    token = kind_and_token[1]
    text = f"{before} {token} {after} {token}"
    offsets = [
        offset
        for credential in find_credentials(text)
        for offset in (credential.start, credential.end)
    ]
    assert offsets == sorted(offsets)
    assert token not in redact_credentials(text)


@pytest.mark.parametrize("form", DEVELOPMENT_FORMS)
@pytest.mark.parametrize(
    "secret", ["swordfish", "Marigold", "xK9mPq" + "2vLw7R", "qZvTkW" + "xRbN"]
)
def test_pasted_password_is_redacted(form, secret):
    assert redact_credentials(form.replace("{}", secret)) == form.replace("{}", "[redacted]")


@pytest.mark.parametrize("form", DEVELOPMENT_FORMS)
@pytest.mark.parametrize("value", ["$DB_PASSWORD", "${PASSWORD}", "<password>", "[redacted]"])
def test_pasted_placeholder_is_accepted(form, value):
    assert find_credentials(form.replace("{}", value)) == []


@pytest.mark.parametrize(
    "text",
    [
        "db.password: in Vault",
        "db.password: Bitwarden",
        "db.password: rotated monthly",
        "auth.password.hashing: bcrypt",
        "password: required",
        "The password is case-sensitive.",
        "Passwort: erforderlich",
        "Das Passwort ist im Tresor.",
        "password: SecretStr",
        "password: string;",
        "def login(password: Optional[str] = None):",
        "connect(user=user, password=supplied)",
        "password = config.database_password",
        "password: dbPassword,",
        "compiler.pass: inlining",
        "routes.reset_password: accounts",
        "POSTGRES_PASSWORD=postgres",
        "postgresql://postgres:postgres@localhost/shop",
        "amqp://guest:guest@127.0.0.1:5672",
        "postgres://shop:shop@[::1]/shop",
        "mysql -u root -p shop",
        "mysql -uroot -proot -h 127.0.0.1",
        "mysql -h db -P3306 --port 3306",
        "docker run --name mysql -p3306:3306 mysql",
        "curl -u user:password https://ci.internal",
        "curl -u admin:admin http://localhost:3000",
        "The redis-cli -a option prints a warning.",
        "| User | Password | Notes |\n|---|---|---|\n| app | in Vault | none |",
        "| Sign-in | Since |\n|---|---|\n| Username + password | Launch |",
        "| `password` | string | The user's password |",
    ],
)
def test_description_or_local_default_is_accepted(text):
    assert find_credentials(text) == []


@pytest.mark.parametrize(
    "text",
    [
        "postgresql://postgres:postgres@db.internal/shop",
        "postgresql://postgres:postgres@localhost.internal/shop",
        "mysql -h db.internal -uroot -proot",
        "curl -u admin:admin https://ci.internal",
    ],
)
def test_default_password_on_remote_host_is_detected(text):
    assert find_credentials(text)


@pytest.mark.parametrize(
    "unit", ["mysql ", "curl -u ", "password: word ", "|password", "Passwort a ", "echo a:chpasswd"]
)
def test_repetitive_input_takes_linear_time(unit):
    start_time = time.process_time()
    find_credentials(unit * (200_000 // len(unit)))
    assert time.process_time() - start_time < 5
