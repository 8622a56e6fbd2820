"""Memory for coding agents: markdown files at dotted keys in git."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from keybook.knowledge_base import KnowledgeBase as KnowledgeBase
    from keybook.model.errors import BusyError as BusyError
    from keybook.model.errors import ChangedError as ChangedError
    from keybook.model.errors import GitError as GitError
    from keybook.model.errors import InvalidInputError as InvalidInputError
    from keybook.model.errors import KeybookError as KeybookError
    from keybook.model.errors import NoStoreError as NoStoreError
    from keybook.model.errors import NotFoundError as NotFoundError
    from keybook.model.errors import SecretError as SecretError
    from keybook.model.field_diff import FieldChange as FieldChange
    from keybook.model.findings import Change as Change
    from keybook.model.findings import Finding as Finding
    from keybook.model.findings import Place as Place
    from keybook.model.findings import Replacement as Replacement
    from keybook.operations.admin.doctor import DoctorResult as DoctorResult
    from keybook.operations.admin.index import IndexResult as IndexResult
    from keybook.operations.admin.init import InitResult as InitResult
    from keybook.operations.admin.projects import ProjectsResult as ProjectsResult
    from keybook.operations.read.context import ContextResult as ContextResult
    from keybook.operations.read.export import ExportResult as ExportResult
    from keybook.operations.read.feedback import FeedbackResult as FeedbackResult
    from keybook.operations.read.get import GetResult as GetResult
    from keybook.operations.read.get import Memory as Memory
    from keybook.operations.read.history import HistoryResult as HistoryResult
    from keybook.operations.read.history import Version as Version
    from keybook.operations.read.list import ListResult as ListResult
    from keybook.operations.read.search import Hit as Hit
    from keybook.operations.read.search import SearchResult as SearchResult
    from keybook.operations.reports.activity import ActivityResult as ActivityResult
    from keybook.operations.reports.browse import BrowseResult as BrowseResult
    from keybook.operations.reports.inspect import InspectResult as InspectResult
    from keybook.operations.reports.stats import StatsResult as StatsResult
    from keybook.operations.review.check_result import CheckResult as CheckResult
    from keybook.operations.review.check_result import Suppression as Suppression
    from keybook.operations.review.diff import DiffResult as DiffResult
    from keybook.operations.review.resolutions import Resolution as Resolution
    from keybook.operations.review.resolutions import ResolutionsResult as ResolutionsResult
    from keybook.operations.review.resolutions import UndoResolutionResult as UndoResolutionResult
    from keybook.operations.review.resolve import ResolveResult as ResolveResult
    from keybook.operations.review.snapshot import SnapshotResult as SnapshotResult
    from keybook.operations.review.status import StatusResult as StatusResult
    from keybook.operations.sessions.episodes import Episode as Episode
    from keybook.operations.sessions.episodes import EpisodesResult as EpisodesResult
    from keybook.operations.sessions.turns import Turn as Turn
    from keybook.operations.sessions.turns import TurnsResult as TurnsResult
    from keybook.operations.sync.conflicts import Conflict as Conflict
    from keybook.operations.sync.sync import SyncResult as SyncResult
    from keybook.operations.transaction import KeysResult as KeysResult
    from keybook.operations.write.draft import Draft as Draft
    from keybook.operations.write.draft import DraftConflictError as DraftConflictError
    from keybook.operations.write.edit import EditResult as EditResult
    from keybook.operations.write.import_files import ImportResult as ImportResult
    from keybook.operations.write.prune import PruneResult as PruneResult
    from keybook.operations.write.remember import RememberResult as RememberResult
    from keybook.operations.write.set import BatchResult as BatchResult
    from keybook.operations.write.set import SetEntry as SetEntry
    from keybook.operations.write.set import SetResult as SetResult
    from keybook.repository import check_repository as check_repository
    from keybook.search.embeddings.embedders import Embedder as Embedder
    from keybook.search.embeddings.embedders import OnnxEmbedder as OnnxEmbedder
    from keybook.search.embeddings.embedders import OpenAIEmbedder as OpenAIEmbedder
    from keybook.search.embeddings.embedders import (
        SentenceTransformersEmbedder as SentenceTransformersEmbedder,
    )

# Imported on first use, so that a command loads only what it runs.
_EXPORTS_BY_MODULE = {
    "knowledge_base": "KnowledgeBase",
    "model.errors": "BusyError ChangedError GitError InvalidInputError KeybookError"
    " NoStoreError NotFoundError SecretError",
    "model.field_diff": "FieldChange",
    "model.findings": "Change Finding Place Replacement",
    "repository": "check_repository",
    "operations.review.check_result": "CheckResult Suppression",
    "operations.reports.activity": "ActivityResult",
    "operations.reports.browse": "BrowseResult",
    "operations.reports.inspect": "InspectResult",
    "operations.review.diff": "DiffResult",
    "operations.review.snapshot": "SnapshotResult",
    "operations.read.context": "ContextResult",
    "operations.admin.init": "InitResult",
    "operations.sessions.episodes": "Episode EpisodesResult",
    "operations.write.prune": "PruneResult",
    "operations.sessions.turns": "Turn TurnsResult",
    "operations.reports.stats": "StatsResult",
    "operations.sync.sync": "SyncResult",
    "operations.sync.conflicts": "Conflict",
    "operations.read.export": "ExportResult",
    "operations.admin.doctor": "DoctorResult",
    "operations.admin.index": "IndexResult",
    "operations.write.import_files": "ImportResult",
    "operations.read.history": "HistoryResult Version",
    "operations.admin.projects": "ProjectsResult",
    "operations.read.get": "GetResult Memory",
    "operations.read.list": "ListResult",
    "operations.transaction": "KeysResult",
    "operations.write.remember": "RememberResult",
    "operations.review.resolutions": "Resolution ResolutionsResult UndoResolutionResult",
    "operations.review.resolve": "ResolveResult",
    "operations.review.status": "StatusResult",
    "operations.read.search": "Hit SearchResult",
    "operations.read.feedback": "FeedbackResult",
    "search.embeddings.embedders": "Embedder OnnxEmbedder OpenAIEmbedder"
    " SentenceTransformersEmbedder",
    "operations.write.set": "BatchResult SetEntry SetResult",
    "operations.write.draft": "Draft DraftConflictError",
    "operations.write.edit": "EditResult",
}
_MODULE_BY_EXPORT = {
    name: module for module, names in _EXPORTS_BY_MODULE.items() for name in names.split()
}


def __getattr__(name: str) -> object:
    if name not in _MODULE_BY_EXPORT:
        raise AttributeError(f"module 'keybook' has no attribute {name!r}")
    return getattr(import_module(f"keybook.{_MODULE_BY_EXPORT[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_MODULE_BY_EXPORT)
