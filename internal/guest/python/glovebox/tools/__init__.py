"""The caller's functions. The code calls one plainly or awaits it, and the caller supplies the result.

rounds.py sends the calls that are made together as one message. callsite.py tells a call that is
to be awaited from one that is to give its value at once. Snapshots can refer to Tool and ToolError.
"""

import sys
from typing import TYPE_CHECKING, Any

from glovebox import leftovers, values
from glovebox.host import Header, Host
from glovebox.tools import rounds

if TYPE_CHECKING:
    from glovebox.tools.callsite import Place

_ABSENT = object()


class ToolError(Exception):
    """A tool failed, or could not be called."""


class Tool:
    """Stands for a function of the caller's, in any run that offers one of this name."""

    def __init__(self, name: str, function: str, description: str, parameters: list[str]) -> None:
        self._name, self._parameters = name, parameters
        self.__name__ = self.__qualname__ = function
        self.__doc__ = description

    def __repr__(self) -> str:
        return f"<tool {self._usage()}>"

    def __call__(self, /, *positional: object, **arguments: object) -> Any:
        """Return the tool's result, or a coroutine where the code is going to await one."""
        if positional:
            raise TypeError(f"the tool {self.__name__} takes keywords only: {self._usage()}")
        encoded = values.encode_arguments(arguments, self.__name__)
        if "asyncio" in sys.modules:  # nothing can be awaited without it
            from glovebox.tools import callsite

            if place := callsite.find_awaiter(sys._getframe(1)):
                coroutine: Any = self._awaited(encoded, place)
                coroutine.__qualname__ = self.__name__
                if Offer.current:
                    Offer.current.coroutines.setdefault(place, coroutine)
                return coroutine
        offer, call = self._begin(encoded)
        offer.rounds.complete([call])
        return _value(call)

    async def _awaited(self, encoded: bytes, place: "Place") -> Any:
        offer, call = self._begin(encoded)
        offer.coroutines[place] = None
        await offer.rounds.complete_when_idle(call)
        return _value(call)

    def _begin(self, encoded: bytes) -> "tuple[Offer, rounds.Call]":
        offer = Offer.current
        if offer is None or self._name not in offer.names or leftovers.is_leftover():
            raise ToolError(f"the tool {self.__name__} was for an earlier call, which has ended")
        return offer, rounds.Call(self._name, encoded)

    def _usage(self) -> str:
        return f"{self.__name__}({', '.join(f'{name}=...' for name in self._parameters)})"


def _value(call: rounds.Call) -> Any:
    if call.outcome is rounds.STOPPED:
        raise KeyboardInterrupt
    if "error" in call.outcome:
        raise ToolError(call.outcome["error"])
    return call.outcome["value"]


class Offer:
    """One run's tools. They are among its globals, in place of any of the same names, until it ends."""

    current: "Offer | None" = None

    def __init__(self, host: Host, tools: list[Header], namespace: dict[str, Any]) -> None:
        self.names = {tool["name"] for tool in tools}
        self.rounds = rounds.Rounds(host)
        # For each call that was taken as awaited: its first coroutine, or None once any of them has begun.
        self.coroutines: dict[Place, Any] = {}
        self._namespace = namespace
        self._added: dict[str, object] = {_as_compiled(tool["function"]): Tool(**tool) for tool in tools}
        self._added["ToolError"] = ToolError
        self._hidden = {name: namespace.get(name, _ABSENT) for name in self._added}
        namespace.update(self._added)
        Offer.current = self

    def unawaited(self) -> ToolError | None:
        """Report a call that was taken as awaited and never was, if its coroutine may pass for a value."""
        for place, coroutine in list(self.coroutines.items()):
            if not (coroutine and coroutine.cr_frame) or coroutine.cr_suspended or coroutine.cr_running:
                continue
            from glovebox.tools import callsite

            if callsite.may_pass_for_a_value(place):
                return ToolError(
                    f"the tool {coroutine.__qualname__} was not called on line {place.line}: the source "
                    "seems to await it, so it gave a coroutine, which nothing awaited. "
                    "Write await before the call."
                )
        return None

    def withdraw(self) -> None:
        """Give each name its former value, unless the code has given it a new one."""
        Offer.current = None
        self.rounds.close()
        for name, added in self._added.items():
            if self._namespace.get(name, added) is added:
                self._namespace.pop(name, None)
                if self._hidden[name] is not _ABSENT:
                    self._namespace[name] = self._hidden[name]
        if callsite := sys.modules.get("glovebox.tools.callsite"):
            callsite.forget()


def _as_compiled(name: str) -> str:
    """Return the name as the compiler takes it, for which a full-width letter is the plain one."""
    if name.isascii():
        return name
    import unicodedata

    return unicodedata.normalize("NFKC", name)
