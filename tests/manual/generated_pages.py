"""The manual's pages that are written from the code. `make docs` runs this."""

import click

from collector.cli import COMMANDS, collect
from collector.model.findings import KINDS
from tests.support import tools


def commands():
    settings = {"terminal_width": 92, "max_content_width": 92, **collect.context_settings}
    root = click.Context(collect, info_name="collect", **settings)
    lines = [
        "# Commands\n",
        "Commands work on the project in the current folder or above it. `--json` prints only JSON",
        "on stdout. The exit code is 0 when done, 1 when a check failed, 2 for bad usage or input,",
        "3 when a tool or the device failed, and 130 when interrupted.\n",
    ]
    for name in COMMANDS:
        command = collect.get_command(root, name)
        text = command.get_help(click.Context(command, info_name=name, parent=root))
        lines.append(f"## {name}\n\n```text\n{text}\n```\n")
    return "\n".join(lines)


def findings():
    lines = [
        "# Findings\n",
        "A finding is the same in the terminal, the report and the site. An `error` keeps a result",
        "out of the headline. `wrong_output` is only `info` where it was expected, as is a small",
        "`uncounted_time`.\n",
        "| Code | Severity | Meaning | Remedy |",
        "|---|---|---|---|",
    ]
    lines += [f"| `{c}` | {k.severity} | {k.explanation} | {k.remedy} |" for c, k in KINDS.items()]
    return "\n".join(lines) + "\n"


PAGES = {tools.ROOT / f"docs/{page.__name__}.md": page for page in (commands, findings)}

if __name__ == "__main__":
    for path, page in PAGES.items():
        path.write_text(page(), "utf-8")
