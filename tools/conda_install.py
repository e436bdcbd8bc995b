"""Installs conda-forge's packages in a folder, for `./dev` on a machine that has no micromamba.

usage: conda_install.py PREFIX SPEC...
"""

from __future__ import annotations

import asyncio
import sys

from rattler import VirtualPackage, install, solve


async def install_in(prefix: str, specs: list[str]) -> None:
    records = await solve(["conda-forge"], specs, virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=False)


asyncio.run(install_in(sys.argv[1], sys.argv[2:]))
