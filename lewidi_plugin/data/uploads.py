"""Which addresses in a task are files that were uploaded to Label Studio. No other is fetched."""

import re

#: The page that passes one on to the browser.
UPLOAD_PAGE = "upload"

# In each form that Label Studio has written. The name can lead to no other folder or query.
_UPLOAD = re.compile(
    r"(?:/data/|/storage-data/uploaded/\?filepath=)?(upload/[0-9]{1,18}/\w[\w.-]{0,250})"
)


def upload_in(address: str) -> str | None:
    """Its path within Label Studio's uploads."""
    found = _UPLOAD.fullmatch(address)
    return found[1] if found else None
