"""Runs a cell, a function or a script. Nothing here needs a process: see host.Host."""

import builtins
import json
import sys
from collections.abc import Awaitable, Sequence
from types import CodeType, ModuleType
from typing import Any

from glovebox import adapters, charts, environment, errors, hooks, packages, shutdown, source, strays, values
from glovebox.dataframes import Dataframes
from glovebox.host import STATE_MODES, Header, Host

_CO_COROUTINE = 0x80  # inspect has it, but is slow to import
_decode = json.JSONDecoder().decode


def install() -> None:
    """Prepare the interpreter. Call it once, before any library is imported."""
    sys.dont_write_bytecode = True  # __pycache__ would come back as an output
    sys.set_int_max_str_digits(0)
    sys.path[:] = [entry for entry in sys.path if entry]
    vars(builtins).update(exit=sys.exit, quit=sys.exit, display=hooks.lazily("display.display"))
    adapters.install()


class Runner:
    """One namespace, and the runs that share it."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._module = ModuleType("__main__")
        self._globals = vars(self._module)
        self._globals.update(__file__=source.FILE, __builtins__=builtins)
        self._dataframes = Dataframes(host)
        self._first = True
        self._allowed: list[str] | None = None
        self._strays: strays.Listing | None = None

    def run_blocking(self, request: Header, body: bytes) -> tuple[Header, bytes]:
        """Call run() for a host whose wait() blocks, so that no event loop is needed."""
        try:
            self.run(request, body).send(None)
        except StopIteration as finished:
            done: tuple[Header, bytes] = finished.value
            return done
        raise RuntimeError("the host's wait() did not block")

    async def run(self, request: Header, body: bytes) -> tuple[Header, bytes]:
        """Answer a run message with the header and body of its done message."""
        host, mode = self._host, request["mode"]
        if mode in STATE_MODES:
            return self._answer_about_state(request, body)
        done: Header = {"type": "done"}
        result = b""
        failure: BaseException | None = None
        offer = None
        # The user's code is called from this very frame: on its way out of a
        # nested coroutine, a StopIteration would turn into a RuntimeError.
        try:
            code, arguments = self._prepare(request, body)
            if request.get("tools"):
                from glovebox import tools

                offer = tools.Offer(host, request["tools"], self._globals)
            host.interruptible = True
            value = eval(code, self._globals)
            if code.co_flags & _CO_COROUTINE:
                await host.wait(value)
            value = self._globals.pop(source.RESULT, None)
            if mode == "function":
                value = self._main()(**arguments)
                if isinstance(value, Awaitable):
                    value = await host.wait(value)
            if value is not None and request.get("notebook"):
                from glovebox.notebook import forms

                forms.show_result(value, str(body[: request["code_bytes"]], "utf-8", "replace"))
            elif value is not None:
                lenient = _show_result(value, rich=mode == "cell") or mode == "cell"
                result = values.encode(value, lenient=lenient, limit=request["limits"]["result_bytes"])
            if value is not None or mode == "function":
                done["result_type"] = type(value).__name__
            host.interruptible = False
        except BaseException as error:
            host.interruptible = False
            failure = None if errors.is_clean_exit(error) else error
        failure = self._finish(request, failure)
        if offer and failure is None:
            failure = offer.unawaited()
        if failure is not None:
            done, result = errors.report(failure, request, self._globals), b""
        if offer:
            offer.withdraw()
        return done, result

    def _prepare(self, request: Header, body: bytes) -> tuple[CodeType, dict[str, Any]]:
        view = memoryview(body)
        code_end = request["code_bytes"]
        arguments_end = code_end + request["arguments_bytes"]
        text = str(view[:code_end], "utf-8", "replace").removeprefix("\ufeff")
        if notebook := request.get("notebook"):
            from glovebox.notebook import forms

            forms.install()
            text = forms.dedent(text)
        name = source.register(text, session=bool(request.get("session")))

        self._strays = (
            None if notebook or request.get("no_displays") else strays.find(text)
        )  # no file is delivered then
        charts.gallery.open(self._host, request)
        self._enter(request)
        self._globals["__name__"] = source.MODULE if request["mode"] == "function" else "__main__"
        self._globals.pop("__warningregistry__", None)  # line 1 of this cell is not line 1 of the last
        self._globals.update(_object(view[arguments_end:]))
        code = source.compile_cell(text, name, keep_result=request["mode"] == "cell")
        return code, _object(view[code_end:arguments_end])

    def _answer_about_state(self, request: Header, body: bytes) -> tuple[Header, bytes]:
        from glovebox import state

        self._enter(request)
        answer = state.answer(request, body, self._host, self._globals)
        if request["mode"] == "restore" and (variable := request.get("frames_variable")):
            self._dataframes.injected = self._globals.setdefault(variable, {})
        return answer

    def _enter(self, request: Header) -> None:
        """Put the request's settings in force."""
        packages.installer.open(self._host, request.get("package_paths") or ())
        environment.apply(request)
        if self._first:
            self._first = False
            self._set_up(request)
        if request.get("allowed_imports") != self._allowed:
            self._restrict_imports(request.get("allowed_imports"), request.get("imports", ()))

    def _set_up(self, request: Header) -> None:
        """Set up what lasts as long as the interpreter."""
        # Under both names, pickle finds what any earlier run defined.
        sys.modules["__main__"] = sys.modules[source.MODULE] = self._module
        sys.argv = [source.FILE, *request.get("args", ())]
        vars(builtins).update(load_dataframe=self._dataframes.load, save_dataframe=self._dataframes.save)

        self._globals.update({name: __import__(name) for name in request.get("imports", ())})
        if variable := request.get("frames_variable"):
            self._globals[variable] = self._dataframes.injected
        environment.enter_work_directory()
        if request.get("session") and sys.platform != "emscripten":
            from glovebox import hooks, mappings

            hooks.after_import("mmap", mappings.adapt)
        if request.get("strict"):
            from glovebox import strict

            strict.enforce()

    def _restrict_imports(self, allowed: list[str] | None, given: Sequence[str]) -> None:
        from glovebox import allowlist

        self._allowed = allowed
        self._globals["__builtins__"] = (
            builtins if allowed is None else allowlist.restricted_builtins(allowed, given)
        )

    def _main(self) -> Any:
        main = self._globals.get("main")
        if not callable(main):
            raise NameError(
                "the code defines no function named 'main': define main(), "
                "or use the mode 'cell' to get the last expression"
            )
        return main

    def _finish(self, request: Header, failure: BaseException | None) -> BaseException | None:
        """Collect what the code left behind. Return the first failure, of the code or of this."""
        session, stopped = request.get("session"), isinstance(failure, KeyboardInterrupt)
        try:
            # Even after an interrupt: a figure that takes long to draw isn't worth the variables.
            self._host.interruptible = True
            if session:
                shutdown.flush_files(list(self._globals.values()))
            elif stopped:
                shutdown.complete_files()
            else:
                self._host.wind_down(failed=failure is not None)
            charts.gallery.send_remaining()
            strays.report(self._strays)
            self._host.interruptible = False
        except BaseException as error:
            self._host.interruptible = False
            failure = failure or error
        source.remove_file()
        environment.end_call()
        charts.gallery.close(keep_interpreter=bool(session))
        return failure


def _show_result(value: object, *, rich: bool) -> bool:
    """Show a result if it is a picture, and report whether it was. With rich, show any other form too."""
    if type(value).__module__ == "builtins":
        return False
    charts.gallery.showing_result = True
    try:
        if charts.show(value):
            return True
        if rich and any(name.startswith("_repr_") for kind in type(value).__mro__ for name in vars(kind)):
            from glovebox import display

            display.show_result(value)
    finally:
        charts.gallery.showing_result = False
    return False


def _object(data: memoryview) -> dict[str, Any]:
    return (_decode(str(data, "utf-8", "replace")) if data else None) or {}
