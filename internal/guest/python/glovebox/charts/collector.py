"""Decides when a figure is finished, so that each is sent exactly once in a run.

A figure is sent when it is shown; when it has been saved and is then closed or cleared; and
otherwise at the end of the run. Until then it may still change. Clearing starts a new chart.
"""

import sys
from typing import Any
from weakref import WeakKeyDictionary

from glovebox.host import Header, Host


class Chart:
    """What is known of the chart on a figure."""

    def __init__(self) -> None:
        self.sent = False
        self.saved = False
        self.saved_as = ""
        self.cleared = False  # its axes may be empty leftovers
        self.png = b""  # what savefig made, unless the figure has changed since


class Gallery:
    """The figures of the current run, in the order in which they appeared."""

    def __init__(self) -> None:
        self._host: Host | None = None
        self._room = 0
        # A figure holds megabytes of pixels, so only those still to be sent are kept alive.
        self._charts: WeakKeyDictionary[Any, Chart] = WeakKeyDictionary()
        self._unsent: dict[Any, Chart] = {}
        self._sent_as_saved: set[int] = set()  # hashes of PNGs
        self.strict = False
        self.takes_displays = False
        self.as_notebook = False
        self.showing_result = False
        self.most_bytes = 0  # of a message
        self.last_shown: Any = None  # or else, the figure that was current as an earlier run ended
        self.pngs: list[bytes] = []  # the latest that savefig made in this run
        self._pictures: dict[int, tuple[object, bytes]] = {}  # other libraries', shown in this run, by id

    def open(self, host: Host, request: Header) -> None:
        """Begin a run."""
        self._host = host
        self._room = request["limits"]["images"] + 1  # one too many tells the server that some were cut
        self.strict = bool(request.get("strict"))
        self.takes_displays = not request.get("no_displays")
        self.as_notebook = bool(request.get("notebook"))
        self.most_bytes = request["limits"]["result_bytes"]

    def close(self, *, keep_interpreter: bool) -> None:
        """End a run. As in a notebook, the next one starts with no current figure."""
        self._host = None
        if keep_interpreter:
            self._charts.clear()
            self._unsent.clear()
            self._sent_as_saved.clear()
            self.pngs.clear()
            self._pictures.clear()
            if helpers := sys.modules.get("matplotlib._pylab_helpers"):
                if (current := helpers.Gcf.get_active()) and any(
                    a.has_data() for a in current.canvas.figure.axes
                ):
                    self.last_shown = current.canvas.figure
                helpers.Gcf.destroy_all()

    def send(self, png: bytes, saved_as: str = "") -> None:
        """Send an image."""
        if self._host and self._room:
            self._room -= 1
            self._host.send({"type": "image", "saved_as": saved_as, "is_result": self.showing_result}, png)

    def send_display(self, forms: bytes, png: bytes) -> None:
        """Send a display's forms, as JSON, and its picture if it has one."""
        if self._host and self.takes_displays:
            if len(forms) > self.most_bytes:
                sys.stderr.write(
                    f"A display of {len(forms)} bytes is too large to send: show less, or write a file.\n"
                )
            else:
                header = {
                    "type": "display",
                    "has_image": bool(png and self._room),
                    "is_result": self.showing_result,
                }
                self._host.send(header, forms)
        if png:
            self.send(png)

    def is_new(self, picture: object, content: bytes) -> bool:
        """Note another library's picture, and report whether this run has yet to show it as it now is."""
        known = self._pictures.get(id(picture))
        self._pictures[id(picture)] = (picture, content)
        return known is None or known[1] != content

    def discard(self, figure: Any) -> None:
        """Forget a figure that is not to be sent."""
        self._charts.pop(figure, None)
        self._unsent.pop(figure, None)

    def track(self, figure: Any) -> Chart:
        """Return the figure's chart, noting the figure if it is new to this run."""
        if figure not in self._charts:
            chart = self._charts[figure] = Chart()
            if self._host and len(self._unsent) < 2 * self._room:  # twice, as some stay blank
                self._unsent[figure] = chart
        return self._charts[figure]

    def show(self, figure: Any) -> None:
        """Send the figure, unless it is blank or has been sent."""
        from glovebox.charts import render

        chart = self.track(figure)
        if chart.sent or not self._room or render.is_blank(figure, needs_data=chart.cleared):
            return
        chart.sent = True  # first: a figure that can't be drawn should fail once
        self._unsent.pop(figure, None)
        png = chart.png or render.png(figure)
        if self.as_notebook:
            from glovebox.notebook import forms

            self.send_display(forms.of_figure(figure), png)
        else:
            self.send(png, chart.saved_as)
        self._sent_as_saved.add(hash(chart.png))
        chart.png = b""

    def show_if_saved(self, png: bytes) -> bool:
        """Report whether this is what a figure was saved as in this run. If so, that has now been sent."""
        for figure, chart in list(self._unsent.items()):
            if chart.png == png:
                self.show(figure)
        return hash(png) in self._sent_as_saved

    def show_saved(self, figure: Any) -> None:
        """Send the figure if the code saved it, as it is about to go."""
        if figure in self._charts and self._charts[figure].saved:
            self.show(figure)

    def show_abandoned(self) -> None:
        """Send the saved figures that pyplot doesn't manage: nothing ever closes those."""
        for figure in list(self._unsent):
            if figure.canvas.manager is None:
                self.show_saved(figure)

    def show_all(self, current: list[Any]) -> None:
        """Send pyplot's figures, and the saved ones that came before them."""
        for figure, chart in list(self._unsent.items()):
            if chart.saved or figure in current:
                self.show(figure)
        for figure in current:
            self.show(figure)

    def clear(self, figure: Any) -> None:
        """Note that the figure is about to be wiped for another chart."""
        self.show_saved(figure)
        self.discard(figure)
        self.track(figure).cleared = True

    def send_remaining(self) -> None:
        """Send every figure that hasn't been. The first that can't be drawn is raised at the end."""
        failure = None
        for figure in list(self._unsent):
            try:
                self.show(figure)
            except Exception as error:
                failure = failure or error
        if failure:
            raise failure


gallery = Gallery()
