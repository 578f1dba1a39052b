"""Keeping a storage URL's password out of everything that is shown."""

import re
from urllib.parse import unquote

# A scheme of two letters or more, so no Windows drive; or credentials whose scheme was forgotten.
_URL = re.compile(r"[A-Za-z][\w+.-]+:/|[^/\\]{2,}:.*@", re.DOTALL)
# A password may hold any character unescaped, so it is taken to reach to the last "@".
_PASSWORD = re.compile(r"(?:[\w+.-]+:/+)?+[^:]*:(.*)@", re.DOTALL)
_QUERY_VALUE = re.compile(r"[?&;][^=&;]*=([^&]*)")


def is_url(text: str) -> bool:
    return bool(_URL.match(text))


def redact(text: str, url: str) -> str:
    """`text` without the password and query values of `url`, whole or in pieces.

    A driver that misreads a password quotes a piece of it, as the host or the port.
    """
    secrets = _QUERY_VALUE.findall(url)
    if match := _PASSWORD.match(url):
        secrets.append(match[1])
    secrets += [unquote(secret) for secret in secrets]
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        text = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", "***", text)
    pieces = {piece.lower() for secret in secrets for piece in re.findall(r"[^\W_]+", secret)}
    return re.sub(r"[^\W_]+", lambda word: "***" if word[0].lower() in pieces else word[0], text)
