"""The networks, and what runs them. The only package that imports torch or OpenVINO.

Importing it turns off the usage reports of the libraries below it, before any of them is loaded.
"""

import os
import sys

# OpenVINO and NNCF report through this package as soon as they are imported. An entry of None
# makes it unimportable, and then each of them takes a stand-in that does nothing.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
# An operation that torch lacks on Apple's GPUs then runs on the CPU.
os.environ.setdefault("PYTORCH_ENABLE_MPS_FALLBACK", "1")
