"""Which operating system this is. Read these as `system.NAME`, so that a test can pretend."""

import sys

IS_WINDOWS = sys.platform == "win32"
IS_MACOS = sys.platform == "darwin"
