"""Recognises an error that comes from the policy, however a library has wrapped it."""

import errno
import traceback
from collections.abc import Iterator

from glovebox import strict
from glovebox.host import Header

_READ_ONLY = ("Read-only file system", "unable to open database file", "readonly database")
_UNREACHABLE = (errno.ENETUNREACH, errno.EHOSTUNREACH)
_SETTING = "GLOVEBOX_ALLOW_HOSTS"
_NO_NETWORK = (
    f"The sandbox reaches only the hosts that the operator lists in {_SETTING}, and only over HTTP or HTTPS. "
    "Otherwise pass data in as files, frames or arguments."
)


def recognise(error: BaseException, request: Header) -> tuple[str, str] | None:
    """Return what was denied and a hint, which is empty if the error's own message says it all."""
    for cause in _chain(error):
        denied = vars(cause).get("denied") if isinstance(cause, PermissionError | ImportError) else None
        if denied == "import" or denied in strict.ADVICE:
            return denied, "" if str(cause) in str(error) else str(cause)
    for cause in _chain(error):
        if request.get("strict") and (denied := _refused_by_kernel(cause)):
            return denied, f"The strict policy refused this: {strict.ADVICE[denied]}."
        if isinstance(cause, OSError):
            if cause.errno == errno.EROFS:
                return "file", "Only the work directory (the current one) and /tmp can be written to."
            if cause.errno in _UNREACHABLE or type(cause).__name__ == "gaierror" or _SETTING in str(cause):
                return "network", _NO_NETWORK
    return None


def _refused_by_kernel(error: BaseException) -> str | None:
    """Compiled code raises no audit events, so its errors are known by their errno or text."""
    number = getattr(error, "errno", None)
    if number in (errno.EROFS, errno.EFBIG) or any(text in str(error) for text in _READ_ONLY):
        return "file"
    if number != errno.EPERM:
        return None
    modules = [frame.f_globals.get("__name__") for frame, _ in traceback.walk_tb(error.__traceback__)]
    return "network" if modules[-1:] == ["socket"] else "process"


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__
