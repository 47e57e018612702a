# SPDX-License-Identifier: BSD-3-Clause
"""Running the driver, and the stock utility with the extension."""

from harness import hosting
from store_support import STORES, run

DRIVER = (STORES / "test/wiredtiger/driver").resolve()
SMALL_PAGES = "allocation_size=512,internal_page_max=512,leaf_page_max=512"


def on(address, more=""):
    return f'target="{address}",pushdown=on,{more}'


def wt(options, *args, config="", home="db", status=0):
    extension = f'"{STORES}/lib/libsode_wiredtiger.so"={{early_load=true,config=({options})}}'
    config = f"extensions=[{extension}],{config}"
    return run("wt", "-h", home, "-C", config, *args, env=hosting(), status=status)
