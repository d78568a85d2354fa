# Runs inside the new root, to make a base system into the appliance.
chmod -R go-w,a+rX /tmp/root
cp -r --remove-destination /tmp/root/. /
dpkg --install /tmp/tipring.deb
rm -r /tmp/*

# What fstab mounts over the read-only root.
mkdir -p /boot/firmware /etc/systemd/timesyncd.conf.d
install -d /var/lib/box /var/lib/box/network /var/lib/box/time
install -d -m 700 /var/lib/box/wifi
cat /usr/share/tipring/image.toml >/etc/tipring/tipring.toml
mv /etc/tipring /var/lib/box/config
install -d -o tipring -g tipring -m 750 /etc/tipring

ln -sf /dev/null /etc/udev/rules.d/90-alsa-restore.rules # it would put the mixers to its own defaults
ln -sf ../run/systemd/resolve/resolv.conf /etc/resolv.conf
for file in regulatory.db regulatory.db.p7s; do
    ln -s $file-debian /usr/lib/firmware/$file
done
rm -f /var/lib/dbus/machine-id
: >/etc/machine-id

# Each would sit idle, write to the card, or offer a login.
units=/etc/systemd/system
rm -f $units/*.wants/wpa_supplicant.service $units/*.wants/e2scrub* $units/*.wants/dpkg-db-backup.timer
for unit in getty@ serial-getty@ getty-static systemd-logind systemd-firstboot ldconfig systemd-update-done \
    systemd-networkd-wait-online systemd-hwdb-update systemd-sysusers systemd-journal-catalog-update \
    alsa-restore alsa-state; do
    ln -sf /dev/null $units/$unit.service
done
SYSTEMD_OFFLINE=1 systemctl --quiet enable systemd-networkd.service tipring-boot.service tipring-box.socket
