#!/bin/sh
# The init of a rehearsed host. It runs each line that comes through its port as a command in
# base64, and answers with a line that has the exit code and the output.
export PATH=/usr/local/bin:/usr/sbin:/usr/bin HOME=/root LANG=C.UTF-8

mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount -t tmpfs tmpfs /run
mkdir -p /dev/pts /dev/shm
mount -t devpts devpts /dev/pts
ln -s /proc/self/fd /dev/fd
for stream in 0:stdin 1:stdout 2:stderr; do ln -s "fd/${stream%:*}" "/dev/${stream#*:}"; done
chmod 666 /dev/null /dev/zero /dev/urandom /dev/random /dev/ptmx
chmod 1777 /tmp
chown -R plain:plain /home/plain
busybox ifconfig lo up

modprobe virtio_console
until [ -e /dev/vport1p1 ] && (: </dev/vport1p1); do sleep 0.2; done 2>/dev/null
exec 3<>/dev/vport1p1
echo ready >&3
while read -r command <&3; do
  sh -c "$(echo "$command" | base64 -d)" >/run/output 2>&1 </dev/null 3>&-
  echo "$? $(base64 -w0 /run/output)" >&3
done
