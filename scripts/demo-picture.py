#!/usr/bin/env python3
"""Draws docs/chore.svg, the README's picture, by running errand in a real terminal.

usage: scripts/demo-picture.py ERRAND_BINARY > docs/chore.svg

It needs tmux and bash. The shop and its sessions live in a temporary folder.
"""

import html
import os
import re
import subprocess
import sys
import tempfile
import time

COLUMNS = 106
# What is typed, and how the screen ends once errand has answered.
STEPS = [
    ("errand recipes run price-alerts --demo --session alerts", r"Approve .*:"),
    ("y", r"\$"),
    ("errand undo alerts --demo", r"Approve .*:"),
    ("y", r"\$"),
]
COLOURS = {31: "#ff7b72", 32: "#7ee787", 33: "#e3b341", 34: "#79c0ff", 35: "#d2a8ff", 36: "#76e3ea"}
CELL, LINE, MARGIN = 8.4, 18, 18


def record(binary, folder):
    """Returns the terminal's lines up to the undo's outcome, with their colours."""
    os.symlink(os.path.abspath(binary), os.path.join(folder, "errand"))
    env = {"PATH": folder + os.pathsep + os.environ["PATH"], "HOME": folder, "LANG": "C.UTF-8", "HISTFILE": ""}

    def tmux(*args):
        command = ["tmux", "-S", os.path.join(folder, "tmux"), *args]
        return subprocess.run(command, env=env, cwd=folder, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout

    def wait_for(ending):
        for _ in range(100):
            time.sleep(0.3)
            if re.fullmatch(ending, tmux("capture-pane", "-p").strip().split("\n")[-1]):
                return
        sys.exit(f"the screen never ended with {ending}:\n" + tmux("capture-pane", "-p"))

    tmux("new-session", "-d", "-x", str(COLUMNS), "-y", "60", "env", "PS1=$ ", "bash", "--norc")
    try:
        wait_for(r"\$")
        for keys, ending in STEPS:
            tmux("send-keys", keys, "Enter")
            wait_for(ending)
        lines = tmux("capture-pane", "-p", "-e").split("\n")
        return lines[: max(i for i, line in enumerate(lines) if "✓" in line) + 1]
    finally:
        tmux("kill-server")


def restyle(style, codes):
    for code in (int(c or 0) for c in codes.split(";")):
        if code == 0:
            style.clear()
        elif code == 1:
            style["font-weight"] = "bold"
        elif code == 2:
            style["fill-opacity"] = ".6"
        elif code == 39:
            style.pop("fill", None)
        elif code in COLOURS:
            style["fill"] = COLOURS[code]


def draw(lines):
    width, height = round(COLUMNS * CELL + 2 * MARGIN), len(lines) * LINE + 2 * MARGIN
    print(f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}"')
    print(' font-family="ui-monospace,Menlo,Consolas,DejaVu Sans Mono,monospace" font-size="14" fill="#e6edf3">')
    print('<rect width="100%" height="100%" rx="8" fill="#161b22"/>')
    style = {}
    for row, line in enumerate(lines):
        spans = ""
        for i, part in enumerate(re.split(r"\x1b\[([\d;]*)m", line)):
            if i % 2:
                restyle(style, part)
            elif part:
                attributes = "".join(f' {name}="{value}"' for name, value in style.items())
                spans += f"<tspan{attributes}>{html.escape(part)}</tspan>"
        if spans:
            print(f'<text x="{MARGIN}" y="{MARGIN + 14 + row * LINE}" xml:space="preserve">{spans}</text>')
    print("</svg>")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as temporary:
        draw(record(sys.argv[1], temporary))
