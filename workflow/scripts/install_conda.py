"""Install conda under the given folder, so that Python is the study's only prerequisite."""

import asyncio
import os
import subprocess
import sys
import traceback
from pathlib import Path

from rattler import VirtualPackage, install, solve


async def install_conda(prefix: str) -> None:
    packages = await solve(
        ["conda-forge"], ["conda 26.7.*"], virtual_packages=VirtualPackage.detect()
    )
    await install(packages, prefix, show_progress=False)


if __name__ == "__main__":
    status = 1
    try:
        asyncio.run(install_conda(sys.argv[1]))
        subprocess.run([Path(sys.argv[1], "condabin", "conda"), "--version"], check=True)
        status = 0
    except BaseException:
        traceback.print_exc()
    # Rattler's threads cannot be joined, and one that calls into Python while the interpreter
    # shuts down aborts the process. So there is no shutdown.
    os._exit(status)
