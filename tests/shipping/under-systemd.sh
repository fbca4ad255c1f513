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
    'elsewhere' => @touch('/opt/open/written'),
]);
PHP
  cat >/var/www/warmup.php <<'PHP'
<?php const WARM = 1; class Visits { static $count = 0; }
PHP
  # It gains a group as Postfix's sendmail does.
  install -g mail -m 2755 /usr/bin/id /opt/setgid-id
  echo '<?php echo exec("/opt/setgid-id -gn");' >/var/www/html/group.php
  chown www-data /var/www/html
  install -d -m 777 /opt/open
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

boot() {
  dpkg --no-triggers --force-unsafe-io --install /mnt/*.deb || exit
  lay_out_sites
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
  echo NoNewPrivileges=no >>/run/systemd/system/velocity@.service.d/test.conf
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
  echo "seen probe: $(velocity status --json --pid=/run/velocity/velocity.pid | grep -o ebpf)"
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
  echo "seen setgid: $(get http://127.0.0.1/group.php) $(get http://127.0.0.1:81/group.php)"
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
