# shellcheck shell=bash
# PHP's command line, thread-safe as in the official `zts` images, with few extensions.

enter_source php php
./configure --quiet --prefix=/usr/local ${CROSS:+--host="$ARCH-linux-gnu"} --enable-zts \
  --disable-all --disable-cgi --disable-phpdbg --enable-pcntl --enable-tokenizer --without-pcre-jit \
  CFLAGS="-O1 -g -ffile-prefix-map=$WORK=/usr/src" PHP_UNAME=Linux PHP_BUILD_SYSTEM=Linux
make sapi/cli/php
install -D sapi/cli/php "$TREE/usr/local/bin/php"
