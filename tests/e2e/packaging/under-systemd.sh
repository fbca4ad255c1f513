#!/bin/bash
# As the first process of a throwaway root, "boot" installs the package and starts systemd, which
# runs "try". That works the units as an operator would, and prints what it sees.
set -u

lay_out_sites() {
  cat >/var/www/html/index.php <<'PHP'
<?php
echo json_encode([
    'user' => posix_getpwuid(posix_geteuid())['name'],
    'jit' => opcache_get_status()['jit']['on'],
    'pcre' => preg_match('/a+b/', 'aab'),
    'warm' => defined('WARM') ? ++Visits::$count : null,
    'site' => @touch('/var/www/html/written'),
]);
PHP
  cat >/var/www/warmup.php <<'PHP'
<?php const WARM = 1; class Visits { static $count = 0; }
PHP
  cat >/var/www/html/habits.php <<'PHP'
<?php
echo json_encode([
    'mail' => mail('ada@localhost', 'From PHP', 'Hello'),
    'setuid' => exec('/opt/setuid-id -un'),
    'sandbox' => exec('unshare --map-root-user --net --mount id -un'),
    'others' => file_exists('/proc/' . posix_getppid()),
    'unwritable' => array_values(array_filter(
        glob('{/var/{lib,log,cache},/etc,/opt,/home,/usr/share,/usr/lib,/tmp}/app', GLOB_BRACE),
        fn ($directory) => !@touch("$directory/written"),
    )),
]);
PHP
  # It becomes root as Exim's sendmail does.
  install -m 4755 /usr/bin/id /opt/setuid-id
  install -d -o www-data {/var/{lib,log,cache},/etc,/opt,/home,/usr/share,/usr/lib,/tmp}/app
  chown www-data /var/www/html
  cat >/etc/velocity/velocity.json <<'JSON'
{"Q": {"web": {"https": {"port": 443, "ktls": "on"}}, "webserver": {
  "root": "/var/www/html", "port": 80, "workers": 1, "eventLoop": "io_uring",
  "warmup": "/var/www/warmup.php", "writable": ["/var/cache/velocity/pages"],
  "php": {"values": {"opcache.jit": "tracing", "opcache.jit_buffer_size": "8M"}}
}}}
JSON
  echo '{"Q": {"webserver": {"root": "/var/www/html", "port": 81, "workers": 1}}}' \
    >/etc/velocity/shop.json
}

# Its sendmail leaves each message in the queue, whether or not the daemons run.
lay_out_postfix() {
  cp -a /mnt/postfix/usr/{lib,sbin} /usr
  echo 'postfix:x:64001:64001::/var/spool/postfix:/bin/false' >>/etc/passwd
  printf 'postfix:x:64001:\npostdrop:x:64002:\n' >>/etc/group
  chgrp postdrop /usr/sbin/postdrop
  chmod 2555 /usr/sbin/postdrop
  mkdir -p /etc/postfix /var/spool/postfix/public
  install -d -o postfix -g postdrop -m 1730 /var/spool/postfix/maildrop
  printf 'myhostname = shop.test\ncompatibility_level = 3.6\n' >/etc/postfix/main.cf
  # Postfix waits for a file that has just been changed.
  touch -d yesterday /etc/postfix/main.cf
}

boot() {
  dpkg --no-triggers --force-unsafe-io --install /mnt/*.deb || exit
  lay_out_sites
  lay_out_postfix
  # Only the units under test are to start.
  rm -f /usr/sbin/policy-rc.d
  mkdir -p /run/systemd/system
  printf '[Unit]\nDefaultDependencies=no\n' |
    tee /run/systemd/system/{sysinit,basic}.target >/run/systemd/system/try.service
  rm -rf {/etc,/lib}/systemd/system/{sysinit,basic}.target.wants
  cat >>/run/systemd/system/try.service <<'UNIT'
SuccessAction=exit-force
FailureAction=exit-force
[Service]
ExecStart=/mnt/under-systemd.sh try
StandardOutput=append:/run/printed
UNIT
  mkdir /run/systemd/system/velocity{,@}.service.d
  printf '[Service]\nStandardOutput=append:/run/printed\n' |
    tee /run/systemd/system/velocity{,@}.service.d/test.conf >/dev/null
  # systemd gives its own output to /dev/null.
  mkfifo /run/printed
  cat <>/run/printed &
  container=other exec /lib/systemd/systemd --unit=try.service
}

get() { curl --noproxy '*' --silent "$@"; }
status_of() { get -o /dev/null -w '%{http_code}' "http://127.0.0.1:$1/"; }
property() { systemctl show --value --property="$2" "$1"; }

try() {
  systemctl start velocity
  get -o /dev/null http://127.0.0.1/
  echo "seen php: $(get http://127.0.0.1/)"
  echo "seen rings: $(find /proc/[0-9]*/fd -lname '*io_uring*' 2>/dev/null | cut -d/ -f3 | uniq | wc -l)"
  echo "seen probe: $(velocity status --json | grep -o ebpf)"
  echo "seen habits: $(get --max-time 120 http://127.0.0.1/habits.php)"
  echo "seen mail: $(grep -rho 'Subject: From PHP' /var/spool/postfix/maildrop -a)"
  echo "seen tmp: $(ls /tmp/app)"
  velocity restart --pid=/run/velocity/velocity.pid
  echo "seen own-restart: $? $(systemctl is-active velocity)"
  get -fko /dev/null https://127.0.0.1/ &&
    grep -q 'TlsTxSw\s*[1-9]' /proc/net/tls_stat && echo "seen kernel-tls: ok"

  systemctl reload velocity
  echo "seen reload: $?"
  cp /etc/velocity/velocity.json /run/good.json
  echo '{' >/etc/velocity/velocity.json
  systemctl reload velocity
  echo "seen bad-reload: $?"
  echo "seen after-bad-reload: $(systemctl is-active velocity) $(status_of 80)"
  cp /run/good.json /etc/velocity/velocity.json

  systemctl start velocity@shop
  echo "seen template: $(systemctl is-active velocity@shop) $(status_of 81)"
  systemctl start velocity@missing
  echo "seen bad-start: $?"
  systemctl stop velocity@missing

  local before
  before=$(property velocity@shop MainPID)
  dpkg --no-triggers --force-unsafe-io --install /mnt/*.deb
  [[ $(property velocity@shop MainPID) != "$before" ]] &&
    echo "seen upgrade: restarted $(systemctl is-active velocity@shop) $(status_of 81)"
  dpkg --no-triggers --remove velocity
  echo "seen remove: $(systemctl is-active velocity velocity@shop | xargs) $(property velocity Result)"
}

case $1 in
boot) boot ;;
try) try ;;
esac
