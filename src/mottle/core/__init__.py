"""What every layer shares: images, errors and the protocols. Nothing here reads or writes files."""
