# shellcheck shell=bash
# CPython as python-build-standalone's `lto` builds have it.

build_python -flto=thin -flto=thin
install_python python
