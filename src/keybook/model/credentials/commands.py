"""Passwords that are identified by their position in a command, statement or configuration file."""

from collections.abc import Iterator

from keybook.model.credentials.passwords import (
    PASSWORD_KIND,
    is_default_password,
    is_literal_password,
    is_loopback_host,
)
from keybook.model.credentials.values import Credential, compile_pattern

# The arguments between a program and its password option, with line continuations.
_ARGUMENTS = r"(?:[^\n`|;&]|(?<=\\)\n){0,300}?[ \t]"
_USER = r"[\"']?[^\s:\"'`]{1,80}"
_VALUE = r"""(?:'([^'\n]{1,200})'|"([^"\n]{1,200})"|([^\s"'`]{1,200}))"""
_REMOTE_HOST = r"(?:\s-h ?|--host[= ]|://(?:[^\s/@]{1,200}@)?)([\w\[][\w.:\]-]*)"

# (lower-case hints, pattern of the text before the password)
_PREFIXES = (
    (("mysql", "mariadb"), rf"(?:mysql|mariadb)[a-z-]{{0,10}}{_ARGUMENTS}-p(?!assword)"),
    # After a space the client expects a database name, which has no digit between mixed cases.
    (("mysql",), rf"mysql[a-z]{{0,10}}{_ARGUMENTS}-p (?=\S{{0,40}}[A-Z])(?=\S{{0,40}}\d)"),
    (("curl",), rf"curl{_ARGUMENTS}(?:-[a-zA-Z]{{0,4}}[uU] ?|--(?:proxy-)?user[= ]){_USER}:"),
    ((" -a ", " --auth"), rf"(?:https?|xh)(?= ){_ARGUMENTS}(?:-a |--auth[= ]){_USER}:"),
    (("redis-cli", "valkey-cli"), rf"(?:redis|valkey)-cli{_ARGUMENTS}(?:-a|--pass|AUTH) +"),
    (("sshpass",), r"sshpass(?: -v)? +-p *"),
    (
        ("mongo", "cqlsh"),
        rf"(?:mongo(?:sh|dump|restore|export|import)?|cqlsh)(?= ){_ARGUMENTS}-p +",
    ),
    ((" login ",), rf"(?:docker|podman|registry|az|oc|cf|skopeo|oras) login{_ARGUMENTS}-p +"),
    (
        ("sqlcmd", "bcp ", "mosquitto_", "zip ", "ipmitool"),
        rf"(?:sqlcmd|bcp|mosquitto_[ps]ub|(?:un)?zip|ipmitool){_ARGUMENTS}-P *",
    ),
    (("7z", "rar "), rf"(?:7z[az]?|(?:un)?rar)(?= ){_ARGUMENTS}-p"),
    (("ldap",), rf"ldap(?:search|add|modify|delete|whoami|passwd){_ARGUMENTS}-w +"),
    (("smbclient",), rf"smbclient{_ARGUMENTS}-U ?[^\s%]{{1,80}}%"),
    (
        ("htpasswd",),
        r"htpasswd -\w{0,4}b\w{0,4} (?:[^\s`]{1,200} ){1,2}(?=\S{1,200}+(?! ))",
    ),
    (("sqlplus",), r"sqlplus (?:-\w{1,10} )?\w{1,80}/(?=[^\s@]{1,200}@)"),
    (("storepass", "keypass"), r"(?:src|dest)?(?<=[-ct])(?:store|key)pass +"),
    ((" pass:",), r"(?:pass|passin|passout|password) pass:"),
    (("requirepass", "masterauth"), r"(?:requirepass|masterauth) +"),
    (("rediscli_auth", "sshpass="), r"(?:REDISCLI_AUTH|SSHPASS)="),
    (("identified ",), r"(?i:identified (?:with \w{1,40} )?by) +(?=['\"])"),
    (("password '",), rf"(?i:(?:create|alter) (?:user|role){_ARGUMENTS}password) (?=')"),
    (("machine ",), r"machine \S{1,200}\s{1,20}login \S{1,200}\s{1,20}password +"),
    (("chpasswd",), rf"echo {_USER}:(?=[^\n|]{{1,200}}\| ?(?:sudo )?chpasswd)"),
    (("lftp ",), rf"lftp{_ARGUMENTS}-u [^\s,]{{1,80}},"),
    (("rabbitmqctl",), r"rabbitmqctl (?:add_user|change_password) \S{1,80} +"),
    (("env ",), r"ENV \w{0,60}PASSWORD +"),
    (("password',", 'password",'), r"(?i:define|setenv)\( ?['\"]\w{0,60}PASSWORD['\"], ?(?=['\"])"),
    (("</password>",), r"(?i:password)>(?=[^\s<]{1,200}</)"),
)
_PREFIX_BY_HINT = tuple((hint, prefix) for hints, prefix in _PREFIXES for hint in hints)


def find_command_passwords(text: str, lowered: str) -> Iterator[Credential]:
    """Yield literal passwords in commands; a default password only if a host is remote."""
    for prefix in dict.fromkeys([prefix for hint, prefix in _PREFIX_BY_HINT if hint in lowered]):
        for match in compile_pattern(rf"\b{prefix}{_VALUE}").finditer(text):
            group = match.lastindex or 0
            value = match[group]
            if group == 3:
                value = value.partition("</")[0]
                value = value if value.endswith("...") else value.rstrip(".,;)")
            is_remote_default = is_default_password(value) and _has_remote_host(text, *match.span())
            if is_remote_default or is_literal_password(value):
                yield Credential(PASSWORD_KIND, match.start(group), match.start(group) + len(value))


def _has_remote_host(text: str, start: int, end: int) -> bool:
    """Whether the command at `text[start:end]`, or the rest of its line, names a remote host."""
    command = text[start:end] + text[end : end + 300].partition("\n")[0]
    return not all(map(is_loopback_host, compile_pattern(_REMOTE_HOST).findall(command)))
