#!/bin/sh
# A credential helper whose secret is the server that it was asked about.
read -r server
[ "$1" = get ] && printf '{"Username": "me", "Secret": "%s"}' "$server"
