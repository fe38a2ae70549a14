"""`ffmpeg`: the one that matplotlib's animations use, which is installed when it is first needed."""

import os
import sys

from glovebox.charts import movies

if __name__ == "__main__":
    if not (program := movies.find_ffmpeg()):
        sys.exit("ffmpeg is installed when a shell runs it: in a cell, write !ffmpeg")
    os.execv(program, ["ffmpeg", *sys.argv[1:]])
