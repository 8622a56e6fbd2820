"""Run one hook: parse the client's JSON, open the store, and format the response."""

import json
from importlib import import_module
from typing import cast

from keybook.hooks.events import ClientFormat
from keybook.store.discovery import find_store_or_none
from keybook.store.resolver import StoreLocation


def process_event(client_name: str, data: bytes, location: StoreLocation) -> str:
    """Return the JSON response to the event in `data`; empty if there is nothing to add.

    `client_name` is one of `CLIENT_NAMES`. Unless `location` is explicit, the store is found from
    the event's directory.
    """
    client = cast(ClientFormat, import_module(f"keybook.hooks.{client_name}"))
    payload = json.loads(data.decode("utf-8-sig", errors="replace"))
    event = client.parse_event(payload)
    if not event or (event.kind == "file" and not event.paths):
        return ""
    root = find_store_or_none(location.directory if location.is_explicit else event.directory)
    if not root:
        return ""
    from keybook.hooks.delivery import respond_to_event
    from keybook.hooks.stores import open_scope

    with open_scope(root) as root_scope:
        scope = root_scope.in_project(location.project).as_client(f"{client_name} hook")
        text = scope.store.run_with_recovery(lambda: respond_to_event(scope, event, client))
    return json.dumps(client.format_response(payload, event, text)) if text else ""
