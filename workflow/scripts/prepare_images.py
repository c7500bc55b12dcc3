"""Usage: prepare_images.py CLASS_CAP FOCUS IMAGES [FOUR_IDX_FILES]"""

import sys
from pathlib import Path

from dipstick.papers.ganev.images import from_idx, from_mlxtend

cap, focus = map(int, sys.argv[1:3])
output, *idx = map(Path, sys.argv[3:])
try:
    images = from_idx(idx, cap, focus) if idx else from_mlxtend(cap, focus)
except ValueError as error:
    sys.exit(str(error))
images.save(output)
