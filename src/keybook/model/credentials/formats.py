"""Credentials with a format of their own: provider tokens, private keys, URLs and headers."""

from collections.abc import Iterator

from keybook.model.credentials.passwords import is_default_password, is_loopback_host
from keybook.model.credentials.values import (
    PLACEHOLDER_WORDS,
    Credential,
    compile_pattern,
    is_placeholder,
    is_reference,
    is_slug,
    looks_like_token,
)

# (lower-case hint, kind, pattern). Group 1 is the part that differs from token to token. Lengths
# are looser than the providers' own: they change, and most of a token is still a leak.
_FORMATS = (
    ("gh", "a GitHub token", r"gh[pousr]_([A-Za-z0-9]{20,})"),
    ("github_pat_", "a GitHub token", r"github_pat_(\w{22,})"),
    ("gl", "a GitLab token", r"gl(?:pat|dt|rt|ptt|cbt|oas|ft|agent)-([\w-]{18,}(?:\.\w+)*)"),
    ("akia", "an AWS access key", r"AKIA([A-Z0-9]{16,})"),
    ("asia", "an AWS access key", r"ASIA((?=[A-Z]{0,15}\d)[A-Z0-9]{16})\b"),
    ("aiza", "a Google API key", r"AIza([\w-]{30,})"),
    ("gocspx-", "a Google client secret", r"GOCSPX-([\w-]{20,})"),
    ("ya29.", "a Google access token", r"ya29\.((?:\w\.)?[\w-]{20,})"),
    ("xox", "a Slack token", r"xox[abceprs]-([A-Za-z0-9-]{10,})"),
    ("xapp-", "a Slack token", r"xapp-(\d-[A-Za-z0-9-]{16,})"),
    ("k_", "a Stripe secret key", r"[sr]k_(?:live|test|prod)_([A-Za-z0-9]{12,})"),
    ("whsec_", "a webhook secret", r"whsec_([A-Za-z0-9+/]{20,}=*)"),
    ("sk-ant-", "an Anthropic API key", r"sk-ant-(?:[a-z]{3,5}\d\d-)?([\w-]{20,})"),
    ("sk-", "an OpenAI API key", r"sk-(?!ant-)(?:proj-|svcacct-|admin-)?([\w-]{20,})"),
    ("gsk_", "a Groq API key", r"gsk_([A-Za-z0-9]{32,})"),
    ("xai-", "an xAI API key", r"xai-([A-Za-z0-9]{40,})"),
    ("npm_", "an npm token", r"npm_([A-Za-z0-9]{30,})"),
    ("pypi-", "a PyPI token", r"pypi-((?:Ag[\w-]{20}|[A-Za-z0-9]{32})[\w-]*)"),
    ("hf_", "a Hugging Face token", r"hf_([A-Za-z0-9]{28,})"),
    ("sg.", "a SendGrid API key", r"SG\.([\w-]{16,64}\.[\w-]{16,})"),
    ("dckr_", "a Docker token", r"dckr_[po]at_([\w-]{20,})"),
    ("_v1_", "a DigitalOcean token", r"do[opr]_v1_([A-Za-z0-9]{40,})"),
    ("shp", "a Shopify token", r"shp(?:at|ca|pa|ss)_([A-Za-z0-9]{28,})"),
    ("hvs.", "a Vault token", r"hvs\.([\w-]{24,})"),
    ("lin_api_", "a Linear API key", r"lin_api_([A-Za-z0-9]{30,})"),
    ("atatt", "an Atlassian token", r"ATATT([\w=-]{30,})"),
    ("dapi", "a Databricks token", r"dapi([a-f0-9]{32,})"),
    ("sntry", "a Sentry token", r"sntry[su]_([\w+/=]{32,})"),
    ("age-secret", "a private key", r"AGE-SECRET-KEY-1([A-Z0-9]{30,})"),
    (":aa", "a Telegram bot token", r"(?:bot)?\d{8,10}:AA([\w-]{30,})"),
    ("q~", "an Azure client secret", r"[\w~.]{3}\dQ~([\w~.-]{30,})"),
    ("sig=", "a signed URL", r"(?<=[?&]sig=)([A-Za-z0-9%+/]{40,}=*)"),
    ("hooks.slack", "a Slack webhook", r"(?<=hooks\.slack\.com/)[a-z]+/(?:\w+/){2,3}(\w{16,})"),
    ("/webhooks/", "a Discord webhook", r"(?<=/api/webhooks/)\d{15,}/([\w-]{30,})"),
    ("webhookb2/", "a Teams webhook", r"(?<=/IncomingWebhook/)(\w{32})[\w/-]*"),
    ("eyj", "a signed JWT", r"(?<![_-])eyJ[\w-]{8,}+\.[\w-]{3,}+\.([\w-]{8,})"),
)


def find_provider_tokens(text: str, lowered: str) -> Iterator[Credential]:
    """Yield known-format tokens, except placeholders and slugs. `lowered` is `text.lower()`."""
    for hint, kind, pattern in _FORMATS:
        if hint in lowered:
            yield from _find_format(text, kind, pattern)


def _find_format(text: str, kind: str, pattern: str) -> Iterator[Credential]:
    """Yield the matches of `pattern` as `kind`, except placeholders and slugs."""
    for match in compile_pattern(r"(?<![A-Za-z0-9])" + pattern).finditer(text):
        # Slack's tokens have hyphens and numbers of their own, like a name.
        is_name = is_slug(match[1]) and not (kind == "a Slack token" and match[1][0].isdigit())
        if not is_name and not is_placeholder(match[1]):
            yield Credential(kind, *match.span())


_KEY_BEGIN = r"-{4,5} ?BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)? ?-{4,5}"
_KEY_END = r"-{4,5} ?END [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)? ?-{4,5}"
# A key in JSON has escaped line breaks, and one in a note may be quoted.
_KEY_GAP = r"(?:[\s>]|\\[rn])*+"
_KEY_FIELDS = rf"(?:{_KEY_GAP}(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]{{0,100}}+){{0,4}}"


def find_private_keys(text: str) -> Iterator[Credential]:
    """Yield the private key blocks in `text`, except those with prose or a placeholder body."""
    pattern = (
        rf"{_KEY_BEGIN}{_KEY_FIELDS}{_KEY_GAP}(?:"
        rf"((?:[A-Za-z0-9+/=.]++{_KEY_GAP})++){_KEY_END}"
        rf"|((?:(?:[A-Za-z0-9+/=]{{16,}}+|MII[A-Za-z0-9+/=]++){_KEY_GAP})++))"
    )
    for match in compile_pattern(pattern).finditer(text):
        body = (match[1] or match[2]).replace("\\n", " ").replace(".", " ").strip()
        # A sentence may name both markers: "starts with BEGIN and ends with END".
        is_prose = compile_pattern(r"(?:[A-Za-z]{1,10}\s+)+[A-Za-z]{1,10}|and|to").fullmatch(body)
        if not is_prose and not is_placeholder(body):
            yield Credential("a private key", *match.span())


def find_url_passwords(text: str) -> Iterator[Credential]:
    """Yield URL passwords, except placeholders, references and defaults on a loopback host."""
    # "host:8080/a@b" is a port and a path, though a password may hold a slash too.
    pattern = r"://[^\s:/\[\"'`]*+:(?!\d+[/?#,\"'])((?:[^\s/\"`]|/(?!/))+)"
    for match in compile_pattern(pattern).finditer(text):
        # The host follows the last "@" before the path: a password may hold one unescaped.
        user_info = compile_pattern(r"([^@]++(?:@[^@/?,]*+(?=@))*)@").match(match[1])
        if not user_info:
            continue
        password = user_info[1]
        is_placeholder_word = compile_pattern(
            rf"(?i)(?:my|db|the)?[_-]?(?:{PLACEHOLDER_WORDS})"
        ).fullmatch(password)
        start = match.start(1)
        username = text[match.start() + len("://") : start - 1]
        is_default = password == username or is_default_password(password)
        if is_default and is_loopback_host(match[1][user_info.end() :]):
            continue
        if not (is_placeholder_word or is_reference(password) or is_placeholder(password)):
            yield Credential("a URL with a password", start, start + len(password))


def find_header_credentials(text: str) -> Iterator[Credential]:
    """Yield authorization values that look like secrets, except placeholders and references."""
    pattern = (
        r"(?i)\b(?:authorization[\"']?[ \t]{0,4}[:=][ \t]{0,4}[\"']?(basic|bearer|token|bot)"
        r"|bearer|(basic))[ \t]++([\w.~+/-]{8,}=*)"
    )
    for match in compile_pattern(pattern).finditer(text):
        value = match[3].rstrip(".")
        if is_placeholder(value) or is_reference(value):
            continue
        if match[2] or (match[1] or "").lower() == "basic":
            is_secret = _is_basic_auth_value(value)
        else:
            is_secret = looks_like_token(value)
        if is_secret:
            start = match.start(3)
            yield Credential("an authorization header", start, start + len(value))


def _is_basic_auth_value(value: str) -> bool:
    """Return whether `value` is base64 credentials, not a word that follows "basic" in prose."""
    return bool(
        compile_pattern(r"[A-Za-z0-9+/]+=*").fullmatch(value)
        and (len(value) % 4 == 0 or len(value) >= 20)
        and compile_pattern(r"=|[A-Z]{2}|\d[A-Za-z]").search(value)
        and (value.endswith("=") or not is_slug(value))
        and not compile_pattern(r"(?:[A-Z]{0,5}\d?[A-Z][a-z]{3,})+").fullmatch(value)
    )
