# shellcheck shell=bash
# The workloads as a Windows program, and as little of Wine as runs it.

[[ $ARCH == x86_64 ]]
at_each_level mingw x86_64-w64-mingw32-gcc workloads.c -Wl,-S,--no-insert-timestamp

cd "$WORK/target" || exit
wine=usr/lib/x86_64-linux-gnu/wine
cp -a --parents usr/lib/wine usr/share/wine/nls "$wine/x86_64-unix/ntdll.so" \
  "$wine"/x86_64-windows/{apisetschema,kernel32,kernelbase,msvcrt,ntdll}.dll "$TREE"

# Without wineboot no prefix of several hundred megabytes is made, and in this mode none is needed.
for program in "$TREE"/usr/local/bin/*.exe; do
  cat >"${program%.exe}" <<'END'
#!/bin/sh
WINEPREFIX=/tmp/wine WINEBOOTSTRAPMODE=1 WINESERVER=/usr/lib/wine/wineserver64 exec /usr/lib/wine/wine64 "$0.exe" "$@"
END
  chmod +x "${program%.exe}"
done
