"""A formula on scanned data: its coding is settled first, and then applied to each block."""
