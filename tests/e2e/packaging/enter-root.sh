#!/bin/sh
# Usage: unshare --mount enter-root.sh EMPTY_DIRECTORY CHECKOUT COMMAND...
# Runs COMMAND in a copy-on-write view of this machine that lacks the checkout. Its writes stay in
# memory, and it finds the files of the working directory in /mnt.
set -eu
layers=$1 checkout=$2
shift 2
root=$layers/root

mount -t tmpfs tmpfs "$layers"
mkdir -m 755 "$layers/upper" "$layers/work" "$root"
mount -t overlay -o "lowerdir=/,upperdir=$layers/upper,workdir=$layers/work" overlay "$root"
mount -t tmpfs -o mode=755 tmpfs "$root/run"
mount -t proc proc "$root/proc"
mount -t sysfs sysfs "$root/sys"
mount --rbind /dev "$root/dev"
mount --bind -o ro . "$root/mnt"
mkdir -p "$root$checkout"
mount -t tmpfs tmpfs "$root$checkout"

cd "$root"
pivot_root . media
umount --lazy /media
cd /
exec "$@"
