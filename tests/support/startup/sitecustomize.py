"""Every Python that a test starts loads this. Most live for seconds, of which a third would go to the same chores."""

import atexit
import builtins
import gc
import marshal
import os
import sys
import zlib

gc.set_threshold(50_000)
atexit.register(gc.freeze)  # The collections at exit then have nothing to look at.

_compile, _KEPT = builtins.compile, os.environ.get("READINESS_BYTECODE")


def _compile_once(source, filename, mode, *flags, **more):
    """Ansible compiles a collection's plugins in every playbook, and a module's libraries twice in every task."""
    is_import = mode == "exec" and isinstance(source, bytes) and not flags and more.get("dont_inherit")
    if not is_import or more.get("flags") or "optimize" in more or _KEPT is None:
        return _compile(source, filename, mode, *flags, **more)
    # A module's archive has a new name in each task, so only the path within it counts.
    path = filename.rpartition(".zip/")[2]
    kept = f"{_KEPT}/{sys.implementation.cache_tag}-{zlib.crc32(path.encode() + source)}-{len(source)}"
    try:
        with open(kept, "rb") as file:
            earlier, code = marshal.loads(file.read())
        if earlier == (path, source):
            return code
    except FileNotFoundError:
        pass
    code = _compile(source, path, mode, dont_inherit=True)
    with open(f"{kept}.{os.getpid()}", "wb") as file:
        file.write(marshal.dumps(((path, source), code)))
    os.replace(file.name, kept)
    return code


builtins.compile = _compile_once
