"""Real processes, for commands and for starts that go wrong."""

import os
import pwd
import shutil
import subprocess
import uuid
from urllib.parse import urlsplit

import psutil
import psycopg
import pytest

from core.launcher import environment, leftovers, postgres
from core.launcher.console import LaunchError
from core.launcher.home import Home
from core.launcher.serve import health_trouble
from core.launcher.supervision import Supervisor
from tests.support.installation import Installation, free_port

pytestmark = pytest.mark.long

COUNT_USERS = "from core.accounts.models import User; print(User.objects.count())"


def test_an_ordinary_user_runs_a_command_on_a_new_home_from_their_own_folder(tmp_path):
    installation = Installation(tmp_path / "new")
    user = os.getuid()
    if user == 0:
        nobody = pwd.getpwnam("nobody")
        user = nobody.pw_uid
        os.chown(tmp_path, user, nobody.pw_gid)
        # The checkout and its Python may lie under /root, so this user may read anything, but not write.
        installation.run = (
            *("setpriv", f"--reuid={user}", f"--regid={nobody.pw_gid}", "--clear-groups"),
            *("--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"),
            *("--securebits=+no_setuid_fixup", *installation.run),
        )
    (tmp_path / "note.txt").write_text("here")
    code = f"{COUNT_USERS}; print(open('note.txt').read()); raise SystemExit(7)"
    done = installation.command("shell", "-v0", "-c", code, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (7, "0\nhere\n"), done.stderr
    assert (installation.home / "postgres/PG_VERSION").stat().st_uid == user
    assert leftovers.find(Home(installation.home)) == []


@pytest.fixture
def spare_database():
    name = f"spare_{uuid.uuid4().hex}"
    server = urlsplit(os.environ["DATABASE_URL"])
    with psycopg.connect(server._replace(path="/postgres").geturl(), autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        yield server._replace(path=f"/{name}").geturl()
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


def test_given_servers_are_used_and_none_is_started(tmp_path, spare_database):
    given = {"DATABASE_URL": spare_database, "REDIS_URL": os.environ["REDIS_URL"]}
    with Installation(tmp_path / "h", given) as installation:
        names = {child.name() for child in psutil.Process(installation.pid("launcher")).children(True)}
    assert not names & {"postgres", "redis-server"}
    with psycopg.connect(spare_database) as connection:
        assert connection.execute("SELECT count(*) FROM core_user").fetchone() == (1,)


def test_a_given_database_that_is_down_is_named(tmp_path):
    url = f"postgres://owner:hidden@/name?host={tmp_path}"
    done = Installation(tmp_path / "h", {"DATABASE_URL": url}).command()
    assert done.returncode == 1
    assert "Cannot reach the database at DATABASE_URL" in done.stderr
    assert "hidden" not in done.stderr
    assert "Traceback" not in done.stderr


def test_a_process_that_keeps_dying_is_named_with_its_log(tmp_path):
    port = free_port()
    settings = environment.load(environment.isolated(os.environ, tmp_path / "h"))
    broken = settings.variables | {"DJANGO_SETTINGS_MODULE": "absent", "READYROOM_PORT": str(port)}
    with Supervisor(environment.Environment(settings.home, broken, servers=())) as supervisor:
        supervisor.start_servers()
        supervisor.start_platform()
        with pytest.raises(LaunchError, match=r"(?s)web could not start.*healthz.*No module named 'absent'"):
            supervisor.wait_until(lambda: health_trouble(port), ("web",))


def test_only_this_homes_leftovers_are_ended(tmp_path):
    ours, theirs = Home(tmp_path / "home"), Home(shutil.copytree(tmp_path / "home", tmp_path / "copy"))
    mine, other = (
        subprocess.Popen(["sleep", "600"], env={leftovers.MARK: home.identity}) for home in (ours, theirs)
    )
    try:
        leftovers.end(ours)
        assert (mine.poll(), other.poll()) == (-9, None)
    finally:
        for process in (mine, other):
            process.kill()
            process.wait()


def test_a_database_of_a_version_that_is_not_installed_is_left_alone(home):
    (home / "postgres").mkdir()
    (home / "postgres/PG_VERSION").write_text("99\n")
    with pytest.raises(LaunchError, match="needs PostgreSQL 99"):
        postgres.create(Home(home), durable=True)
