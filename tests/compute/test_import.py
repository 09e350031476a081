import subprocess
import sys

PEAK = """
import tracemalloc
import numpy
tracemalloc.start()
import mottle.compute.threads
print(tracemalloc.get_traced_memory()[1])
"""


def test_importing_allocates_no_large_block():
    run = subprocess.run([sys.executable, "-c", PEAK], capture_output=True, check=True)
    assert int(run.stdout) < 10e6
