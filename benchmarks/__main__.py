"""Run every timing, or those named, for the table of docs/performance.md. Close other programs first."""

import subprocess
import sys

NAMES = ("decoding", "live", "networks", "reading", "training", "commands", "monitor", "soak")

print("| What | gazetask | Against | Ratio |\n|---|---|---|---|", flush=True)
for name in sys.argv[1:] or NAMES:
    printed = subprocess.check_output([sys.executable, "-m", f"benchmarks.{name}"], text=True)
    print(*(line for line in printed.splitlines() if line.startswith("|")), sep="\n", flush=True)
