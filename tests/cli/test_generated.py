import os
import runpy
import select
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

REPOSITORY_ROOT = Path(__file__).parents[2]
SCRIPTS = REPOSITORY_ROOT / "completions"


def require_shell(shell):
    return pytest.mark.skipif(os.name == "nt" or not shutil.which(shell), reason=f"no {shell}")


def test_generated_files_are_current():
    for name, text in runpy.run_path(str(REPOSITORY_ROOT / "tools/generate.py"))[
        "render_generated_files"
    ]().items():
        assert (REPOSITORY_ROOT / name).read_text("utf-8") == text, (
            "Run `python tools/generate.py`."
        )


@pytest.fixture
def store(kb, repo, monkeypatch):
    kb.set_many({"auth.method": "Sessions", "auth.expiry": "1 hour", "db": "Postgres"})
    monkeypatch.chdir(repo)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


def get_output_words(*command):
    return sorted(subprocess.check_output(command, text=True).split())


@require_shell("bash")
def test_bash_completes_keys(store):
    script = 'source "$0"; COMP_WORDS=(kb get au); COMP_CWORD=2; _kb_completion kb'
    completions = get_output_words(
        "bash", "-c", script + '; echo "${COMPREPLY[@]}"', SCRIPTS / "kb.bash"
    )
    assert completions == ["auth.expiry", "auth.method"]


@require_shell("fish")
def test_fish_completes_keys_and_paths(store):
    script = "source $argv[1]; complete -C 'kb get au'; complete -C 'kb import ap'"
    completions = get_output_words("fish", "--no-config", "-c", script, SCRIPTS / "kb.fish")
    assert completions == ["app.py", "auth.expiry", "auth.method"]


@require_shell("zsh")
def test_zsh_completes_a_key_at_the_first_tab(store):
    master_fd, slave_fd = os.openpty()
    env = os.environ | {"TERM": "xterm", "SCRIPTS": str(SCRIPTS)}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), slave_fd)

    def send_keys_until(keys, expected):
        os.write(master_fd, keys)
        output = b""
        while expected not in output:
            assert select.select([master_fd], [], [], 30)[0], output
            output += os.read(master_fd, 4096)

    with subprocess.Popen(["zsh", "-fi"], env=env, start_new_session=True, **streams) as zsh:
        try:
            setup = b"fpath+=($SCRIPTS); autoload compinit; compinit -uD; PS1=ready$((1+1))\n"
            send_keys_until(setup, b"ready2")
            send_keys_until(b"kb get --raw auth.m\t\n", b"Sessions")
        finally:
            zsh.kill()
    os.close(master_fd)
    os.close(slave_fd)
