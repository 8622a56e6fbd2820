"""The import path that earlier versions wrote into pickles, such as saved DSPy programs."""

from keybook.adapters.store_proxy import _reopen_store

_reopen = _reopen_store
