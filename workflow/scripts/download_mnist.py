"""Usage: download_mnist.py MIRROR FILE"""

import sys
from pathlib import Path

from dipstick.papers.ganev.mnist import download

try:
    download(sys.argv[1], Path(sys.argv[2]))
except ValueError as error:
    sys.exit(str(error))
