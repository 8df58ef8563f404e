"""Written by dshbridge. Makes an editable install of the user's checkout import the task's copy."""
import os
import sys

_CHECKOUT = os.environ.get("DSHBRIDGE_CHECKOUT")
_COPY = os.environ.get("DSHBRIDGE_COPY")
_HERE = os.path.dirname(os.path.abspath(__file__))


def _is_in(folder, path):
    return os.path.normcase(path + os.sep).startswith(os.path.normcase(folder + os.sep))


def _in_copy(path):
    checkout = os.path.realpath(_CHECKOUT)
    real = os.path.realpath(path)
    # Python itself and its packages may lie in the checkout, and the copy has neither.
    pythons = [os.path.realpath(prefix) for prefix in (sys.prefix, getattr(sys, "base_prefix", sys.prefix))]
    others = [folder for folder in pythons + [os.path.realpath(_COPY), os.path.realpath(_HERE)] if not _is_in(folder, checkout)]
    if not _is_in(checkout, real) or "site-packages" in real or any(_is_in(folder, real) for folder in others):
        return path
    return _COPY + real[len(checkout):]


class _Finder(object):
    """Wraps a finder that an editable install added, as those of setuptools and hatch do."""

    def __init__(self, finder):
        self._finder = finder

    def __getattr__(self, name):
        return getattr(self._finder, name)

    def find_spec(self, name, path=None, target=None):
        spec = self._finder.find_spec(name, path, target)
        if spec is None or not spec.origin or not os.path.isabs(spec.origin):
            return spec
        origin = _in_copy(spec.origin)
        if origin == spec.origin:
            return spec
        from importlib.util import spec_from_file_location
        return spec_from_file_location(name, origin) if os.path.exists(origin) else None


def _redirect():
    sys.path[:] = [_in_copy(entry) if os.path.isabs(entry) else entry for entry in sys.path]
    for index, finder in enumerate(sys.meta_path):
        if "editable" in getattr(finder, "__module__", "") and hasattr(finder, "find_spec"):
            sys.meta_path[index] = _Finder(finder)
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):
            # setuptools finds namespace packages by these tables alone.
            mapping = getattr(module, "MAPPING", {})
            mapping.update({package: _in_copy(path) for package, path in mapping.items()})
            for paths in getattr(module, "NAMESPACES", {}).values():
                paths[:] = map(_in_copy, paths)


def _run_the_users_own():
    """This file hides any other sitecustomize."""
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _HERE]
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        pass
    finally:
        sys.modules.setdefault(__name__, this)


if _CHECKOUT and _COPY:
    _redirect()
_run_the_users_own()
