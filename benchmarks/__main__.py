"""Run the benchmarks one after another, each in a process of its own, and print their tables.

python benchmarks [NAME...]
"""

import subprocess
import sys
from pathlib import Path

NAMES = (
    "regions",
    "superpixels",
    "selection",
    "boundaries",
    "real",
    "classes",
    "strokes",
    "objects",
    "stacks",
    "constants",
    "table1",
    "reducers",
    "speed",
    "features",
    "stages",
    "command",
    "outputs",
    "large",
)

for name in sys.argv[1:] or NAMES:
    if name not in NAMES:
        sys.exit(f"no benchmark is called {name}: choose from {', '.join(NAMES)}")
    print(f"\n## {name}", flush=True)
    subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py")], check=True)
