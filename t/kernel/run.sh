#!/bin/sh
# Boots Linux and systemd under QEMU, once with cgroup v2 and once with v1, and runs this folder's tests there.
# Nothing touches the cgroups of the host, and no privilege is needed.
#
# It needs Debian's qemu-system-x86, busybox-static, cpio and systemd, on x86-64. KERNEL names a kernel image
# with cgroups and NVMe built in. By default Debian's cloud kernel is downloaded to bin/kernel/.
set -eu
cd "$(dirname "$0")/../.."

systemd=/lib/systemd/systemd
for program in qemu-system-x86_64 busybox cpio systemctl $systemd; do
	command -v $program >/dev/null || {
		echo "$program is missing. Install qemu-system-x86, busybox-static, cpio and systemd." >&2
		exit 1
	}
done

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/root

if [ -z "${KERNEL:-}" ]; then
	KERNEL=bin/kernel/vmlinuz
	if [ ! -e $KERNEL ]; then
		package=$(apt-cache depends linux-image-cloud-amd64 | awk '/Depends: linux-image/ { print $2 }')
		(cd "$work" && apt-get download -qq "${package:?is not known; run apt-get update, or set KERNEL}")
		dpkg-deb --fsys-tarfile "$work"/*.deb | tar -x -C "$work" ./boot
		install -D -m 644 "$work"/boot/vmlinuz-* $KERNEL
	fi
fi

# add copies programs of the host into the image, with the libraries that they load.
add() {
	for file in "$@" $(ldd "$@" 2>/dev/null | grep -o '/[^ ]* (' | tr -d ' ('); do
		install -D "$file" "$root$file"
	done
}

mkdir -p "$root/bin" "$root/dev" "$root/proc" "$root/run" "$root/sys" "$root/var/lib" "$root/etc/slotwise"
install -d -m 1777 "$root/tmp" "$root/var/tmp"
cp "$(command -v busybox)" "$root/bin/busybox"
for applet in sh sleep cat cp mkdir mount switch_root touch; do
	ln -s busybox "$root/bin/$applet"
done
add $systemd "$(command -v systemctl)"
[ ! -e $systemd-executor ] || add $systemd-executor
CGO_ENABLED=0 ${GO:-go} build -ldflags=-s -o "$root/usr/local/bin/slotwise" ./cmd/slotwise
CGO_ENABLED=0 ${GO:-go} test -c -tags kernel -o "$root/kernel.test" ./t/kernel

printf 'root:x:0:0::/:/bin/sh\nslotwise:x:900:900::/:/bin/sh\n' >"$root/etc/passwd"
printf 'root:x:0:\nslotwise:x:900:\n' >"$root/etc/group"
units=$root/etc/systemd/system
install -D -m 644 -t "$units" data/slotwise.service data/slotwise-worker.service
for target in sysinit basic; do
	printf '[Unit]\nDefaultDependencies=no\n' >"$units/$target.target"
done
cat >"$units/test.service" <<'EOF'
[Unit]
SuccessAction=poweroff-immediate
FailureAction=poweroff-immediate
[Service]
ExecStart=/kernel.test -test.v
Environment=PATH=/bin:/usr/bin
Delegate=yes
StandardOutput=tty
EOF

# The kernel's own root cannot be moved, which the units' private mounts need.
cat >"$root/init" <<'EOF'
#!/bin/sh
mkdir /new && mount -t tmpfs -o mode=755 root /new
for entry in /*; do [ "$entry" = /new ] || cp -a "$entry" /new; done
exec switch_root /new /lib/systemd/systemd
EOF
chmod +x "$root/init"
chmod -R a+rX "$root"
(cd "$root" && find . | cpio --quiet -o -H newc -R 0:0) >"$work/initramfs"

# The disk holds zeros, and is there to fill the page cache.
for unified in 1 0; do
	echo "== cgroup v$((unified + 1))"
	timeout 600 qemu-system-x86_64 -accel tcg -smp 1 -m 768 -nic none -display none -serial stdio -no-reboot \
		-blockdev driver=null-co,read-zeroes=on,size=1073741824,node-name=zeros -device nvme,drive=zeros,serial=zeros \
		-kernel "$KERNEL" -initrd "$work/initramfs" \
		-append "console=ttyS0 quiet panic=-1 slotwise.kernel_test=v$((unified + 1)) systemd.unit=test.service \
			systemd.show_status=no systemd.unified_cgroup_hierarchy=$unified SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE=1" \
		</dev/null | tee "$work/console"
	tr -d '\r' <"$work/console" | grep -qx PASS
done
