"""Random cases for `cargo xtask differential`. Each module maps op names to their `GENERATORS`."""
