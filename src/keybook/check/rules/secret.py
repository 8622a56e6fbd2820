"""A memory contains a credential, added by a manual edit or with `--allow-secret`.

Memories are shared through git and read into agents' prompts. The finding never shows the secret.

Example: `db.url` is a connection string with its password.
"""

from collections.abc import Iterator
from itertools import islice

from keybook.check.context import MAX_FINDINGS_PER_MEMORY, CheckContext, make_finding
from keybook.model.credential_policy import scan_for_credentials
from keybook.model.findings import LIKELY, Finding
from keybook.model.hints import suggest_bare_command

NAME = "secret"


def find_violations(context: CheckContext) -> Iterator[Finding]:
    for record in context.target_records:
        credentials = scan_for_credentials(record.key, record.value, record.raw_fields)
        for kind, offset in islice(credentials, MAX_FINDINGS_PER_MEMORY):
            line = 1 if offset is None else record.get_line_number(offset)
            # The hash invalidates a resolution when the secret changes.
            place = context.make_place(record, line, f"{kind} (in version {record.hash[:8]})")
            command = suggest_bare_command("delete", record.key, purge=True)
            fix = "Revoke it, then: " + command
            yield make_finding(NAME, LIKELY, [place], f"{record.key} holds {kind}", fix)
