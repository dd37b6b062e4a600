"""Upstream's releases: which there are, their files, the history between them, and the cache that holds them."""

from patchbot.upstream.access import Access, Credentials, Policy, Progress
from patchbot.upstream.cache import CacheEntry, default_cache, list_cache, prune_cache
from patchbot.upstream.folders import folder_tree
from patchbot.upstream.git.repository import commit_tree
from patchbot.upstream.git.tree import MissingSubmodulesError
from patchbot.upstream.releases import Upstream, open_upstream
from patchbot.upstream.versions import order as version_order

__all__ = [
    "Access",
    "CacheEntry",
    "Credentials",
    "MissingSubmodulesError",
    "Policy",
    "Progress",
    "Upstream",
    "commit_tree",
    "default_cache",
    "folder_tree",
    "list_cache",
    "open_upstream",
    "prune_cache",
    "version_order",
]
