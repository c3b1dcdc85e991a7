"""What the stand-ins share: their settings, the visible GPUs, and a log of their calls."""

import json
import os
import sys

from formats import GPUS

ROOT = os.environ["STANDIN_ROOT"]
with open(f"{ROOT}/settings.json") as _file:
    SETTINGS = json.load(_file)
ALL_GPUS = [GPUS[name] for name in SETTINGS["gpus"]]


def log_call(tool):
    """Returns how many calls there have been, of any tool."""
    filters = {key: value for key, value in os.environ.items() if "VISIBLE" in key}
    with open(f"{ROOT}/calls.log", "a+") as file:
        file.write(json.dumps({"tool": tool, "argv": sys.argv[1:], "env": filters}) + "\n")
        file.seek(0)
        return len(file.readlines())


def visible(*filters):
    """Each filter indexes the survivors of the one before."""
    indexes = list(range(len(ALL_GPUS)))
    for name in filters:
        if name in os.environ:
            chosen = [int(word) for word in os.environ[name].split(",") if word.isdigit()]
            indexes = [indexes[index] for index in chosen if index < len(indexes)]
    return indexes
