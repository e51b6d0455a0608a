"""The module that the launchers of release 0.1.0 run. Users have those scripts on their PATH."""

import sys

from clscope._entry.cli.oclgrind import main

sys.exit(main(sys.argv[1], sys.argv[2:]))
