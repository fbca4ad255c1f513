"""Started as root, only the supervisor stays root."""

import grp
import os
import pwd
import re
import shutil

import pytest

from tests.harness import WORKER_USER, processes
from tests.harness.sample_site import needs_root

pytestmark = needs_root

NOBODY = pwd.getpwnam("nobody")
NO_CAPABILITIES = "0" * 16


def identity(pid):
    """Real, effective, saved and file-system ids must agree."""
    status = processes.status(pid)
    (uid,), (gid,) = (set(status[kind].split()) for kind in ("Uid", "Gid"))
    return int(uid), int(gid)


def assert_runs_as(server, uid, gid):
    assert identity(server.supervisor)[0] == 0
    for pid in [*server.instances, server.zygote, *server.wait_for_workers(2)]:
        assert identity(pid) == (uid, gid)
    names = f"{pwd.getpwuid(uid).pw_name}:{grp.getgrgid(gid).gr_name}"
    return server.wait_for_log(f"Workers as: {re.escape(names)}(.*)")[1]


@pytest.mark.smoke
def test_by_default_the_roots_owner(serve):
    origin = assert_runs_as(serve(), WORKER_USER.pw_uid, WORKER_USER.pw_gid)
    assert "owner" in origin


def test_flags_name_the_user_and_the_group(serve):
    server = serve("--user=nobody", "--group=daemon", settings={"user": "daemon"})
    origin = assert_runs_as(server, NOBODY.pw_uid, grp.getgrnam("daemon").gr_gid)
    assert "--user" in origin


def test_the_config_file_names_them_by_number(serve):
    server = serve(settings={"user": str(NOBODY.pw_uid), "group": str(NOBODY.pw_gid)})
    assert "velocity.json" in assert_runs_as(server, NOBODY.pw_uid, NOBODY.pw_gid)


def test_nothing_of_root_remains(serve, site):
    site.php("regain.php", "echo json_encode([posix_setuid(0), posix_setgid(0)]);")
    server = serve()
    assert server.get("/regain.php").json() == [False, False]
    own_groups = set(os.getgrouplist(WORKER_USER.pw_name, WORKER_USER.pw_gid))
    for pid in set(server.pids) - {server.supervisor}:
        status = processes.status(pid)
        assert {int(group) for group in status["Groups"].split()} <= own_groups
        assert status["CapPrm"] == status["CapEff"] == NO_CAPABILITIES


def test_php_cannot_look_into_an_instance(serve, site):
    site.php("look.php", 'echo json_encode(is_readable("/proc/$_GET[pid]/mem"));')
    server = serve()
    assert server.get(f"/look.php?pid={server.instances[0]}").json() is False


def test_a_file_that_only_root_may_read_is_not_served(serve, site):
    secret = site.write("secret.txt", "secret")
    os.chown(secret, 0, 0)
    secret.chmod(0o640)
    assert serve().get("/secret.txt").status == 403


@pytest.mark.parametrize(
    "flag, cause",
    [
        ("--user=no-such-user", "no-such-user"),
        ("--group=no-such-group", "no-such-group"),
        ("--user=root", "--allow-root-workers"),
        ("--user=0", "--allow-root-workers"),
    ],
)
def test_a_bad_identity_stops_the_start(serve, flag, cause):
    with pytest.raises(ChildProcessError, match=f"(?s)ended with [1-9].*{cause}"):
        serve(flag)


def test_root_workers_may_be_allowed_yet_instances_hold_no_power(serve):
    server = serve("--user=root", "--group=root", "--allow-root-workers")
    assert_runs_as(server, 0, 0)
    status = processes.status(*server.instances)
    assert (status["CapPrm"], status["NoNewPrivs"]) == (NO_CAPABILITIES, "1")


def test_www_data_stands_in_for_root_as_the_owner(serve, site):
    site.php("uid.php", "echo posix_geteuid(), ':', posix_getegid();")
    os.chown(site.root, 0, 0)
    server = serve()
    origin = assert_runs_as(server, WORKER_USER.pw_uid, WORKER_USER.pw_gid)
    assert "because root owns the document root" in origin
    assert server.get("/uid.php").text == f"{WORKER_USER.pw_uid}:{WORKER_USER.pw_gid}"


def test_root_as_the_owner_runs_php_only_while_that_is_allowed(serve, site):
    os.chown(site.root, 0, 0)
    server = serve(settings={"allowRootWorkers": True})
    assert_runs_as(server, 0, 0)
    server.replace({"allowRootWorkers": False})
    assert_runs_as(server, WORKER_USER.pw_uid, WORKER_USER.pw_gid)


def test_a_site_that_only_root_can_reach_stops_the_start(serve, site):
    for path in (site.directory, site.root):
        os.chown(path, 0, 0)
    site.directory.chmod(0o700)
    cause = f"as www-data, but cannot enter {site.directory}: .*--allow-root-workers"
    with pytest.raises(ChildProcessError, match=cause):
        serve()


def test_a_reload_keeps_the_user_though_root_owns_the_new_document_root(serve, site):
    server = serve()
    site.root.rename(site.directory / "previous")
    site.php("uid.php", "echo posix_geteuid(), ':', posix_getegid();")
    os.chown(site.root, 0, 0)
    server.replace()
    assert server.get("/uid.php").text == f"{WORKER_USER.pw_uid}:{WORKER_USER.pw_gid}"
    assert_runs_as(server, WORKER_USER.pw_uid, WORKER_USER.pw_gid)


@pytest.mark.parametrize("settings", [{}, {"forkPerRequest": True}, {"zygote": False}])
def test_scripts_and_jobs_may_run_a_setgid_sendmail(serve, site, settings):
    if os.statvfs(site.directory).f_flag & os.ST_NOSUID:
        pytest.skip("the temporary directory is mounted nosuid")
    program = shutil.copy("/usr/bin/id", site.directory)
    shutil.chown(program, group="mail")
    os.chmod(program, 0o2755)
    script = site.php("id.php", f"echo exec('{program} -gn'), PHP_EOL;")
    job = site.php("job.php", f"require '{script}'; sleep(600);")
    server = serve(settings={**settings, "Q.jobs": {"id": {"script": job}}})
    assert server.get("/id.php").text == "mail\n"
    server.wait_for_log("job id: mail\n")
