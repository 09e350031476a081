"""What every hot loop shares: compiler flags, threads and vector arithmetic."""

import numpy as np

# glibc gives freed memory back to the system at once until it has seen one large block freed, and
# faulting the same pages in again takes an eighth of a photograph's time. This block is never
# touched, so it costs nothing.
np.empty(24 << 20, np.uint8)
