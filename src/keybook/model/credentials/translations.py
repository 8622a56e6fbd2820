"""Passwords that follow a label in a language other than English."""

from collections.abc import Iterator

from keybook.model.credentials.labels import is_secret_value
from keybook.model.credentials.passwords import PASSWORD_KIND, is_end_of_value, is_plain_password
from keybook.model.credentials.values import Credential, compile_pattern

_ASCII_LABELS = (
    *("passwort", "kennwort", "mot de passe", "contrasena", "senha", "palavra-passe", "wachtwoord"),
    *("haslo", "adgangskode", "passord", "salasana", "heslo", "parola", "sifre", "kata sandi"),
)
LABELS = (
    *_ASCII_LABELS,
    *("contraseña", "hasło", "lösenord", "jelszó", "şifre", "parolă", "mật khẩu", "пароль"),
    *("κωδικός", "密码", "密碼", "口令", "パスワード", "비밀번호", "كلمة المرور", "סיסמה"),
    *("पासवर्ड", "รหัสผ่าน"),
)
_COPULA = r"ist|lautet|est|es|é|è|is|to|är|er|on|je|adalah|là"
_SEPARATOR = (
    rf"(?:(?: [\w'.-]{{1,30}}){{0,4}}?(?:[*`\"']{{0,3}}\s?[:=\uff1a](?:\*\*)?| (?:{_COPULA}):? )"
    r"|[は是为為는은][:\uff1a]?| [\u2013\u2014-] )[ \t]{0,20}[`\"'\u300c]?"
)
_VALUE = r"([!#-&(-_a-~\xc0-\u024f]{1,200})"


def find_translated_passwords(text: str, lowered: str) -> Iterator[Credential]:
    for label in _ASCII_LABELS if text.isascii() else LABELS:
        if label not in lowered:
            continue
        # `compile_pattern` sets re.ASCII, which would disable case folding for these labels.
        for match in compile_pattern(rf"(?iu:{label}{_SEPARATOR}){_VALUE}").finditer(text):
            value = match[1].rstrip(".,;:)}")
            start, end = match.start(1), match.start(1) + len(value)
            if is_secret_value("password", value, quoted=False, assigned=True) or (
                is_plain_password(value) and is_end_of_value(text, end)
            ):
                yield Credential(PASSWORD_KIND, start, end)
