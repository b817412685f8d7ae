"""The one HTTP client: for downloads, package indexes and caches on web servers."""
