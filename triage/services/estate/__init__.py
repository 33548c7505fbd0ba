"""Assets, change windows, authorised scans, indicators and home networks: checking and storing them."""
