"""`python -m clscope`."""

import sys

from clscope._cli.main import main

sys.exit(main())
