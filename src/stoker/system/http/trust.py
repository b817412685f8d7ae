"""Whose certificates we believe, and who gets to see a password."""

import os
import ssl

import httpx

from stoker.system.http.netrc import Login, login_in_netrc
from stoker.system.http.route import Route

# A Python from conda or uv looks only in a bundle of its own, which lacks the site's authorities.
_SYSTEM_BUNDLES = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem")
_BUNDLE_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


def tls_context(route: Route) -> ssl.SSLContext:
    if route.trusted:
        context = httpx.create_ssl_context(verify=False)
    elif route.cert and os.path.isdir(route.cert):
        context = ssl.create_default_context(capath=route.cert)
    elif route.cert:
        context = ssl.create_default_context(cafile=route.cert)
    else:
        context = _usual_context()
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # from Python 3.13 on, it refuses many a site's own authority
    if route.client_cert:
        context.load_cert_chain(route.client_cert)
    return context


def _usual_context() -> ssl.SSLContext:
    context = ssl.create_default_context()
    own = ssl.get_default_verify_paths()
    bundles = [os.environ.get(name, "") for name in _BUNDLE_VARIABLES]
    bundles += () if "SSL_CERT_FILE" in os.environ else _SYSTEM_BUNDLES
    others = {os.path.realpath(bundle) for bundle in bundles if os.path.isfile(bundle)}
    if not (others or own.cafile or own.capath):
        return httpx.create_ssl_context(trust_env=False)  # certifi's
    for bundle in others - {os.path.realpath(own.cafile or "")}:
        context.load_verify_locations(bundle)
    return context


def _written_in(url: httpx.URL) -> Login | None:
    return (url.username, url.password) if url.userinfo else None


def login_for(url: httpx.URL, first: httpx.URL) -> Login | None:
    """`first` is the URL that was asked for, and `url` where redirects have led. A login stays with its server."""
    if (url.scheme, url.netloc) == (first.scheme, first.netloc):
        return _written_in(first) or login_in_netrc(url.host)
    is_exposed = first.scheme == "https" and url.scheme != "https"
    return _written_in(url) or (None if is_exposed or url.host == first.host else login_in_netrc(url.host))
