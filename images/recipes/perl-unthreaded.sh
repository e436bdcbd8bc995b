# shellcheck shell=bash
# Perl with no threads, as in the official image, with the extensions that workloads and hooks load.

if [[ $CROSS ]]; then
  echo "Perl runs its own programs as it is built, so this takes a host of the guest's architecture"
  exit 1
fi

enter_source perl perl
sh Configure -des -Dprefix=/usr/local -Dcc=gcc -Doptimize="-O1 -g -ffile-prefix-map=$WORK=/usr/src" \
  -Dlibs='-lm -lcrypt' -Dusrinc="$WORK/toolchain/usr/include" -Dlocincpth=' ' -Dloclibpth=' ' \
  -Dcf_time=never -Dmyuname=Linux -Dosvers=6 -Dman1dir=none -Dman3dir=none \
  -Donlyextensions='Cwd Fcntl List/Util re Time/HiRes' >/dev/null
# The manual's index and the tests of Unicode take long, and the first needs more extensions.
sed -i 's/ -maketest//; s/ -makenormtest//' makefile Makefile
make --old-file=pod/perltoc.pod
install -D perl "$TREE/usr/local/bin/perl"
find lib \( -name '*.t' -o -name '*.pod' \) -delete
library=$TREE$(sed -n "s/^privlib='\(.*\)'/\1/p" config.sh)
mkdir -p "$library"
cp -r lib/. "$library"
