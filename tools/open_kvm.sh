#!/usr/bin/env bash
# Lets every user of a CI runner open /dev/kvm. A mere chmod would not last: udev sets the device's
# mode again at its next event, which installing QEMU causes.
set -euo pipefail

[[ -e /dev/kvm ]] || exit 0
[[ -r /dev/kvm && -w /dev/kvm ]] && exit 0
if ! sudo --non-interactive true; then
  echo "this user may neither open /dev/kvm nor use sudo, so guests will be emulated" >&2
  exit 0
fi
sudo mkdir -p /etc/udev/rules.d
echo 'KERNEL=="kvm", MODE="0666", OPTIONS+="static_node=kvm"' |
  sudo tee /etc/udev/rules.d/99-stackproof-kvm.rules >/dev/null
# A runner in a container has no udev.
sudo udevadm control --reload-rules || true
sudo chmod a+rw /dev/kvm
