"""`python -m clscope`."""

import sys

from clscope._entry.cli.main import main

sys.exit(main())
