#!/bin/sh
# Runs in a new image: the accounts, the stand-in GPUs and the lab's way in. PAM and sshd stay as Debian ships them.
set -eu

for user in alice bob carol admin; do
	useradd --create-home --shell /bin/bash "$user"
	echo "$user:lab-password" | chpasswd --crypt-method SHA256
done
usermod --append --groups sudo admin
useradd --system --create-home --home-dir /home/backupd --shell /bin/sh backupd
usermod --password '*' root

chmod 600 /root/lab-key
for user in root alice bob carol admin backupd; do
	home=$(getent passwd "$user" | cut -d: -f6)
	install -d -o "$user" -m 700 "$home/.ssh"
	install -o "$user" -m 600 /root/lab-key "$home/.ssh/id_ed25519"
	ssh-keygen -y -f /root/lab-key >"$home/.ssh/authorized_keys"
done
printf 'StrictHostKeyChecking no\nUserKnownHostsFile /dev/null\nLogLevel ERROR\nKexAlgorithms curve25519-sha256\n' \
	>/etc/ssh/ssh_config.d/lab.conf

# With no driver behind them, an allowed node answers ENXIO and a denied one EPERM.
for minor in 0 1 2 3; do
	echo "c /dev/nvidia$minor 0666 root root - 195:$minor"
done >/etc/tmpfiles.d/lab-gpus.conf
echo 'c /dev/nvidiactl 0666 root root - 195:255' >>/etc/tmpfiles.d/lab-gpus.conf

# The lab steers a node through a second sshd with no PAM, so that a test may break the first.
cat >/etc/ssh/lab_sshd_config <<END
Port 2222
UsePAM no
PidFile none
MaxSessions 200
END
cat >/etc/systemd/system/lab-control.service <<END
[Service]
ExecStartPre=/bin/sh -c 'until ip link set eth0 up; do sleep 0.2; done; ip address replace 10.0.2.15/24 dev eth0'
ExecStartPre=/bin/mkdir -p /run/sshd
ExecStart=/usr/sbin/sshd -D -f /etc/ssh/lab_sshd_config
KillMode=process
[Install]
WantedBy=multi-user.target
END
mkdir -p /etc/systemd/system/ssh.service.d
printf '[Unit]\nStartLimitIntervalSec=0\n[Service]\nRuntimeDirectoryPreserve=yes\n' \
	>/etc/systemd/system/ssh.service.d/lab.conf
systemctl enable lab-control.service
systemctl disable slurmd.service slurmctld.service
systemctl mask getty@tty1.service serial-getty@ttyS0.service apt-daily.timer apt-daily-upgrade.timer \
	podman-auto-update.service podman-auto-update.timer podman-restart.service podman-clean-transient.service \
	podman.service man-db.timer e2scrub_reap.service ldconfig.service systemd-firstboot.service

rm -f /etc/hostname /etc/resolv.conf /root/image.sh
systemd-machine-id-setup
echo '/dev/vda / ext4 defaults 0 0' >/etc/fstab
printf '127.0.0.1 localhost\n192.0.2.1 node1\n192.0.2.2 node2\n' >/etc/hosts
sed -i 's/^hosts:.*/hosts: files/' /etc/nsswitch.conf
