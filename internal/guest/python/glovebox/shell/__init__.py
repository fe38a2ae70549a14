"""The bash language.

server.py speaks the protocol, and runs each job in a new bash (bash.py). The commands reach it over
a socket of the jail's own (relay.py, and remote.py for their side): to have packages installed, and
to have it fork an interpreter that has pandas loaded (client.py, forks.py and interpreter.py).
All of them are in one jail and have the same rights, so none has anything to keep from another.
"""

ADDRESS_VARIABLE = "GLOVEBOX_SHELL"
GUEST_DIRECTORY = "/opt/glovebox/guest"
