"""`npm install`. The server installs from the operator's list, and this links it into node_modules."""

import os
import re
import sys

from glovebox.host import ServerError
from glovebox.shell import remote


def main(arguments: list[str]) -> int:
    """Run a command line, and return its exit status."""
    command, *names = [argument for argument in arguments if not argument.startswith("-")] or [""]
    if command == "init":
        return 0
    if command not in ("install", "i", "add") or not names:
        print("npm error: npm can do only this here: install NAME", file=sys.stderr)
        return 1
    for requirement in names:
        name = re.sub(r"(?<=.)@.*", "", requirement)  # the operator chooses versions
        try:
            reply, _ = remote.host.call({"type": "install", "ecosystem": "npm", "name": name})
        except ServerError as refusal:
            print(f"npm error: {refusal}", file=sys.stderr)
            return 1
        link = f"node_modules/{name}"
        if reply["paths"] and not os.path.lexists(link):
            os.makedirs(os.path.dirname(link), exist_ok=True)
            os.symlink(f"{reply['paths'][0]}/{name}", link)
        print(f"added {name}")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
