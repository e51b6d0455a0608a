"""What every other package may use: errors, settings, the disk cache, and OpenCL's constants and types."""

import os

PACKAGE_FOLDER = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
