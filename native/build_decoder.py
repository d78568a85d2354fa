"""Builds `native._decoder`. The public headers are cffi's declarations too, so the compiler checks them."""

import re
from pathlib import Path

from cffi import FFI

FLAGS = ["-std=c11", "-O3", "-ffp-contract=fast", "-fno-math-errno", "-Wall", "-Wextra", "-Wshadow", "-Werror"]

_root = Path("native")
_INCLUDED = ["tipring.h", "verifier.h"]  # by other headers; cffi reads no #include, so these go first
_headers = [_root / "include" / name for name in _INCLUDED]
_headers += sorted(set((_root / "include").glob("*.h")) - set(_headers))

builder = FFI()
for _header in _headers:
    builder.cdef(re.sub(r"^#.*", "", _header.read_text(), flags=re.MULTILINE))
builder.set_source(
    "native._decoder",
    "".join(f'#include "include/{header.name}"\n' for header in _headers),
    sources=sorted(map(str, _root.rglob("*.c"))),
    depends=sorted(map(str, _root.rglob("*.h"))),
    include_dirs=[str(_root)],
    libraries=["m"],
    extra_compile_args=[*FLAGS, "-g0", "-fno-wrapv"],
)
