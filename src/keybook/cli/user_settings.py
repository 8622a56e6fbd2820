"""Per-user settings. Only these and the environment may select an endpoint or a plug-in."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Literal

from keybook.model.settings import parse_settings_fields

if TYPE_CHECKING:
    from keybook.search.embeddings.embedders import Embedder


def get_settings_path() -> str:
    from platformdirs import user_config_dir

    return os.path.join(user_config_dir("keybook", appauthor=False), "settings.yaml")


def load_user_embedder() -> Embedder | Literal[False] | None:
    """Return the embedder that `KB_EMBEDDER` or the user's settings file selects.

    Returns False if the user disabled embeddings, and None to use the store's setting.
    """
    name = os.environ.get("KB_EMBEDDER")
    if not name and os.path.isfile(path := get_settings_path()):
        with open(path, "rb") as file:
            name = parse_settings_fields(file.read(), path).get("embedder")
    if not name:
        return None
    from keybook.search.embeddings.embedders import create_embedder

    return create_embedder(str(name), os.environ) or False
