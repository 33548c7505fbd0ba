#!/usr/bin/env python
from aisoc.cli import main

if __name__ == "__main__":
    main()
