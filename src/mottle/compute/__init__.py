"""What every hot loop shares: compiler flags, threads and vector arithmetic."""
