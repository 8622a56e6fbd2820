"""Classification of plain-word values as passwords, descriptions, placeholders or defaults."""

from keybook.model.credentials.values import (
    TECHNICAL_DESCRIPTION,
    compile_pattern,
    is_placeholder,
    is_reference,
    is_slug,
)

PASSWORD_KIND = "a password"


def _split_words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_MIN_LENGTH = 4
_DEFAULT_PASSWORDS = _split_words(
    """admin administrator root guest user test testing dev development local localhost demo default
    postgres postgresql mysql mariadb mongo mongodb redis rabbitmq elastic neo4j cassandra oracle
    minio minioadmin keycloak grafana airflow clickhouse wordpress docker vagrant sa"""
)
# A value that contains one of these as a word names a password instead of being one.
_PLACEHOLDER_WORDS = _split_words(
    """password passwords passwd passphrase pass pwd pw secret secrets token key credential
    credentials creds value dummy fake mock sample foo bar baz foobar something anything whatever
    xxx xxxx todo tbd fixme here"""
)
_DESCRIPTION_WORDS = _split_words(
    # States and policies
    """true false yes no none null nil on off empty blank unset set skip unknown optional mandatory
    necessary obsolete legacy random auto automatic manual dynamic static temporary permanent unique
    same different identical separate strong weak long short simple complex secure insecure safe
    unsafe private public confidential sensitive insensitive correct incorrect wrong right valid
    invalid missing absent present pending expiring rotating hashing hidden given chosen known
    forgotten lost stolen sent kept written shown broken gone fine good bad okay new old current
    plain plaintext cleartext clear opaque numeric alphanumeric external internal remote personal
    always never sometimes hourly daily weekly monthly quarterly yearly annually elsewhere above
    below inside there only again too also not use ask see via per from with without and for the
    that this then when which will must should can are but into instead important enough ready"""
    # Types and program variables
    """ str string text bytes char varchar int integer number bool boolean any object option
    undefined nullable readonly input output prompt interactive stdin flag argument arg args param
    parameter field column header cookie form body data payload config settings env environment
    variable var file hash digest salt raw self name username login email auth basic policy reset"""
    # Secret stores and authentication methods
    """ vault keychain keyring keystore keyvault keepass keepassxc bitwarden vaultwarden lastpass
    onepassword dashlane keeper gopass passbolt doppler infisical sops dotenv cyberark manager aws
    azure gcp kms ssm iam kubernetes terraform ansible github gitlab heroku vercel wiki confluence
    notion slack okta ldap saml oidc sso kerberos totp otp passkey passkeys webauthn argon yescrypt
    devise passlib"""
    # "Required", "optional", "none" and "secret" in the languages of `translations`
    """ erforderlich pflicht pflichtfeld keins keines leer unbekannt geheim geändert verschlüsselt
    requis obligatoire facultatif aucun vide inconnu chiffré requerida requerido obligatoria
    obligatorio opcional ninguna cifrada obrigatória obrigatório nenhuma obbligatoria richiesta
    nessuna verplicht vereist geen wymagane brak krävs påkrevd påkrævet pakollinen povinné kötelező
    gerekli zorunlu wajib"""
)
_DESCRIPTION_SUFFIX = r"(?:[a-z]{2}[a-df-z]ed|[a-z]{3}(?:[ai]ble|less|ation|ically))$"
_END_OF_VALUE = (
    r"(?m)[.!]?[`*\"']{0,3}(?:[ \t\r]{0,20}$|\.\s|[ \t]{1,20}(?:[#(|/\u2013\u2014]|-[ -]|\w{1,20}=)"
    r"|[;&,] ?[\w]|\u3002)"
)
_LOOPBACK_HOST = (
    r"(?i)(?:(?:[a-z0-9-]{1,63}\.)?localhost|127(?:\.\d{1,3}){3}|\[?::1\]?|0\.0\.0\.0"
    r"|host\.docker\.internal)(?![\w@-]|\.\w)"
)


def is_default_password(value: str) -> bool:
    """Whether `value` is a password that development images and installers ship with."""
    return value.lower() in _DEFAULT_PASSWORDS


def is_loopback_host(address: str) -> bool:
    """Whether `address` starts with a name of the local machine."""
    return bool(compile_pattern(_LOOPBACK_HOST).match(address))


def is_literal_password(value: str) -> bool:
    """Whether `value` is a password, given syntax that takes a literal, such as `PASSWORD=`."""
    if len(value) < _MIN_LENGTH or value[0] in "-=" or is_default_password(value):
        return False
    if not compile_pattern(r"[!-~\xc0-\u024f]+").fullmatch(value):
        return False
    if not any(map(str.isalnum, value)) or is_reference(value) or is_placeholder(value):
        return False
    if compile_pattern(TECHNICAL_DESCRIPTION).fullmatch(value):
        return False
    if compile_pattern(r"[$@]\w+|/.*/.*").fullmatch(value) and not _is_random(value):
        return False
    if is_slug(value) and compile_pattern(r"[./:]").search(value):
        return False
    return _is_random(value) or not _is_description(value)


def is_plain_password(value: str) -> bool:
    """Whether `value` is a password, given syntax that also takes a variable or a type."""
    identifier = r"[A-Za-z][a-z]+(?:[A-Z][a-z]{2,})+|\w*_\w*|[A-Z]+|[A-Za-z]+[?<\[(].*"
    is_identifier = compile_pattern(identifier).fullmatch(value) and not _is_random(value)
    return len(value) > _MIN_LENGTH and not is_identifier and is_literal_password(value)


def is_end_of_value(text: str, offset: int) -> bool:
    """Whether the word that ends at `offset` is a whole value, not the start of a phrase."""
    return bool(compile_pattern(_END_OF_VALUE).match(text, offset))


def _is_random(value: str) -> bool:
    """Whether `value` has a digit before a letter, and letters of both cases."""
    has_both_cases = value not in (value.lower(), value.upper())
    return has_both_cases and bool(compile_pattern(r"\d[A-Za-z]").search(value))


def _is_description(value: str) -> bool:
    """Whether any word of `value` is a placeholder or describes a password, such as "hashed"."""
    separated = compile_pattern(r"(?<=[a-z]{2})(?=[A-Z][a-z]{2})").sub("-", value).lower()
    return any(
        word in _PLACEHOLDER_WORDS
        or word in _DESCRIPTION_WORDS
        or compile_pattern(_DESCRIPTION_SUFFIX).search(word)
        or compile_pattern(r"[a-z]{1,12}(?:password|passwd|pass|secret)").fullmatch(word)
        for word in compile_pattern(r"[-_|]").split(separated)
    )
