#!/bin/bash
# view.sh FAULT[+FAULT...]: holds a copy of the node's mounts that has these faults.
# `as-node` passes it off as PID 1. It is started in a mount namespace of its own.
set -eu
[ "$(readlink /proc/1/ns/mnt)" != "$(readlink /proc/self/ns/mnt)" ] && [ -n "${GPULAB_ON_NODE:-}" ] ||
    { echo "view.sh is started by \`lab fault\`, on the lab's node" >&2; exit 1; }
cd "${GPULAB_HOME:?}/cluster"
view=$1
driver_folder=/var/lib/gpu-driver

has() { [[ +$view+ == *+$1+* ]]; }
empty() { for folder; do mount -t tmpfs tmpfs "$folder"; done; }

# A driver that is installed on the node, and not by a container, has its device files in /dev.
move_devices() {
    local moved=/run/devices-$view
    mkdir -p "$moved"
    # Use hard links, so that the training job has these files open too.
    ln -f /run/nvidia/driver/dev/* "$moved"
    [ -e "$moved/null" ] || mknod -m 666 "$moved/null" c 1 3
    mount --bind "$moved" /dev
    empty /run/nvidia/driver
}

# As on GKE: programs and libraries that neither PATH nor the loader finds.
install_driver_in_folder() {
    empty $driver_folder
    mkdir $driver_folder/{bin,lib64}
    mv /usr/bin/{nvidia-smi,nvidia-bug-report.sh} $driver_folder/bin
    ln -s "$(ldd /bin/sh | grep -o '/.*/libc\.so[.0-9]*')" $driver_folder/lib64/libnvidia-ml.so.1
    mount --bind node-files/driver-in-folder /run/nvidia/validations
}

# As on Talos. The stand-in of nvidia-smi is a script, so it alone can still find the programs.
remove_programs() {
    local hidden=$driver_folder/programs
    empty $driver_folder /usr/local
    mkdir $hidden /usr/local/bin
    mount --bind /usr/bin $hidden
    sed "1s|.*|#!$hidden/bash\nPATH=$hidden|; s|/usr/bin/|$hidden/|" /usr/bin/nvidia-smi > /usr/local/bin/nvidia-smi
    chmod +x /usr/local/bin/nvidia-smi
    PATH=$hidden
    hash -r
    empty /usr/bin /usr/sbin
}

layers=$PWD/overlays/$view
mkdir -p "$layers"/{upper,work}
mount -t overlay overlay -o "lowerdir=/usr/bin,upperdir=$layers/upper,workdir=$layers/work" /usr/bin

if has no-lsof; then rm -f /usr/bin/{lsof,fuser}; fi
if has no-module; then empty /sys/module /proc/driver; fi
if has host-driver || has driver-in-folder || has no-shell; then move_devices; fi
if has driver-in-folder; then install_driver_in_folder; fi
if has no-driver; then
    rm -f /usr/bin/{nvidia-smi,nvidia-bug-report.sh}
    empty /run/nvidia/driver
fi
if has no-driver || has unvalidated; then empty /run/nvidia/validations; fi
if has bare; then
    rm -f /usr/bin/{journalctl,lspci,lsmod,ps}
    empty /run/cdi /usr/local/nvidia /var/log /sys/firmware /sys/class/dmi
fi
if has other-runtimes; then
    mount --bind node-files/other-runtimes/rancher /var/lib/rancher
    for runtime in crio docker; do mount --bind node-files/other-runtimes/$runtime /etc/$runtime; done
fi
if has no-shell; then remove_programs; fi

sleep infinity &
echo $! > "shared/views/$view"
