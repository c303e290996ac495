"""One fresh Debian 13 guest over ssh, from the first `up` to `uninstall`. The tests run in order."""

import json
import subprocess
from dataclasses import dataclass

import pytest

from devtools import kit
from devtools.lab.guest import Guest
from devtools.lab.machine import wait_until
from support.command import Command
from support.hub import Hub

UNIT = "llamawright-chat.service"
FOLDER = "/opt/llamawright/services/chat"
TOKEN = "hf_not_for_anyone_else"
LIST_OURS = "find /opt /etc/systemd/system -printf '%p %s %T@\\n' | sort"


@dataclass
class Box:
    guest: Guest
    lw: Command
    hub: Hub
    variables: dict

    def configure(self, more_services=None, variables=None, **chat):
        services = {"chat": {"model": "lab/SmolLM2-GGUF:Q8_0", **chat}, **(more_services or {})}
        self.lw.configure({**self.variables, "llama_services": services, **(variables or {})})

    def pid(self):
        return int(self.guest.run(f"systemctl show --value -p MainPID {UNIT}"))

    def argv(self):
        return self.guest.run(f"cat /proc/{self.pid()}/cmdline").split("\0")[:-1]

    def status(self):
        return self.lw.attempt("status", "--json").host["services"]["chat"]

    def ask(self):
        command = self.status()["curl"].replace('"Hello!"}]', '"What is the capital of France?"}], "temperature": 0')
        return json.loads(self.guest.run(command))["choices"][0]["message"]["content"]


@pytest.fixture(scope="module")
def fresh(new_guest, engine_git, shared_cache, tmp_path_factory):
    with new_guest() as guest, Hub() as hub:
        hub.token = TOKEN
        hub.publish("lab/SmolLM2-GGUF", {"SmolLM2-Q8_0.gguf": kit.smollm().read_bytes()})
        for port in hub.ports:
            guest.reach(port)
        lw = Command(tmp_path_factory.mktemp("life"), shared_cache)
        lw.env |= {"HF_ENDPOINT": hub.url, "HF_TOKEN": TOKEN}
        box = Box(guest, lw, hub, {**guest.variables(), **engine_git})
        box.configure()
        yield box


@pytest.fixture(scope="module")
def first_up(fresh):
    fresh.hub.cut_after = 60_000_000
    return fresh.lw("up")


@pytest.fixture
def box(fresh, first_up):
    fresh.configure()
    return fresh


def test_previews_of_a_host_without_python_change_nothing(fresh):
    assert "Install python3" in fresh.lw("plan").out
    assert f"+++ /etc/systemd/system/{UNIT}" in fresh.lw("up", "--check").out
    assert fresh.guest.run("command -v python3; ls -A /opt", check=False) == ""


def test_a_fresh_host_gives_a_real_answer(box, first_up):
    assert "http://127.0.0.1:8080/v1" in first_up.out
    assert f"{FOLDER}/api-key" in first_up.out
    (printed,) = [line for line in first_up.out.splitlines() if "curl" in line]
    assert json.loads(box.guest.run(printed))["choices"][0]["message"]["content"]
    assert "Paris" in box.ask()
    assert "TASK [" not in first_up.out + first_up.err


def test_a_disk_that_runs_no_programs_is_refused_before_any_build(box):
    box.guest.run("mount --mkdir -t tmpfs -o noexec tmpfs /srv/nas")
    box.configure(variables={"llama_prefix": "/srv/nas/llm"})
    box.lw.attempt("build").assert_refused("llama_prefix", "noexec")
    assert box.guest.run("ls -A /srv/nas") == ""


@pytest.mark.parametrize("setting", ["llama_prefix", "llama_models_dir"])
def test_nothing_is_written_under_a_disk_that_is_not_mounted(box, setting):
    fstab = "# /dev/sdz /opt ext4\n/dev/sda / ext4\n  tmpfs\t/srv/big\\040disk/ tmpfs nofail 0 0\n"
    box.guest.run("cat > /etc/fstab; mkdir -p '/srv/big disk'", stdin=fstab.encode())
    box.configure(variables={setting: "/srv/big disk/llm"})
    for task in (["up"], ["uninstall", "--yes"]):
        box.lw.attempt(*task).assert_refused(setting, "`mount '/srv/big disk'`")
    assert box.guest.run("ls -A '/srv/big disk'; mount '/srv/big disk'") == ""
    assert "not mounted" not in box.lw.attempt("plan").err
    box.guest.run("umount '/srv/big disk'; rm /etc/fstab")


def test_the_download_resumed_and_the_token_stayed_with_the_hub(box):
    from_cdn = [headers for path, headers in box.hub.requests if path.startswith("/files/")]
    assert "bytes=120000000-" in [headers["Range"] for headers in from_cdn]
    assert not any(headers["Authorization"] for headers in from_cdn)
    assert box.guest.run(f"grep -rlF {TOKEN} /opt /etc /tmp /root /var/log /run/log", check=False) == ""


def test_the_key_is_needed_and_shown_nowhere(box, first_up):
    key = box.guest.run(f"cat {FOLDER}/api-key").strip()
    assert len(key) > 40
    assert box.guest.run("curl -so /dev/null -w '%{http_code}' http://127.0.0.1:8080/v1/models") == "401"
    runs = [first_up, box.lw("up", "--verbose", "--json"), box.lw("logs"), box.lw("status", "--json")]
    assert key not in "".join(run.out + run.err for run in runs) + box.guest.run("ps axeww; journalctl")
    assert box.guest.run(f"grep -rlF {key} /opt /etc", user="guest", check=False) == ""


def test_the_service_is_confined(box):
    pid = box.pid()
    assert box.guest.run(f"ps -o user:32= {pid}").strip() == "llamawright-chat"
    assert "127.0.0.1:8080" in box.guest.run("ss -Hltn sport = :8080")
    assert "NoNewPrivs:\t1" in box.guest.run(f"cat /proc/{pid}/status")
    assert box.guest.run(f"ls -A /proc/{pid}/root/home") == ""
    as_service = "runuser -u llamawright-chat -- find /opt/llamawright /etc/systemd/system -writable ! -type l"
    assert box.guest.run(as_service, check=False) == ""
    assert box.guest.run(f"systemd-analyze verify {UNIT} 2>&1") == ""


def test_a_second_up_changes_and_restarts_nothing(box):
    before = box.pid(), box.guest.run(LIST_OURS), len(box.hub.requests)
    assert box.lw("up", "--json").host["changed"] is False
    assert (box.pid(), box.guest.run(LIST_OURS), len(box.hub.requests)) == before


def test_check_shows_the_diff_and_changes_nothing(box):
    before = box.pid(), box.guest.run(LIST_OURS)
    box.configure(context="2k")
    changes = [line for line in box.lw("up", "--check").out.splitlines() if line.startswith(("+Exec", "-Exec"))]
    assert ["--ctx-size 2048" in line for line in changes] == [False, True]
    assert (box.pid(), box.guest.run(LIST_OURS)) == before


@pytest.mark.parametrize(
    ("chat", "variables", "prepare", "words"),
    [
        ({"port": 2222}, {}, "systemd-run -q --socket-property=ListenStream=2222 true", ["chat.port", "in use"]),
        ({"listen": "192.168.77.1"}, {}, "true", ["chat.listen", "no address"]),
        ({}, {"llama_models_dir": "/mnt/m"}, "mount -t tmpfs -o size=50m t /mnt", ["llama_models_dir", "50 MiB free"]),
        ({}, {"llama_prefix": "/srv"}, "mkdir /srv/logs", ["llama_prefix", "/srv/logs"]),
        ({}, {"llama_prefix": "/srv/other"}, "true", ["llama_prefix", UNIT]),
        ({"model": "/srv/page.gguf"}, {}, "echo '<html>' > /srv/page.gguf", ["chat.model", "web page"]),
    ],
)
def test_bad_input_changes_nothing(box, chat, variables, prepare, words):
    box.guest.run(prepare)
    before = box.pid(), box.guest.run(LIST_OURS)
    box.configure(variables=variables, **chat)
    box.lw.attempt("up").assert_refused("box", *words)
    assert (box.pid(), box.guest.run(LIST_OURS)) == before


def test_the_service_survives_a_reboot(box):
    box.guest.reboot()
    wait_until(lambda: box.status()["state"] == "serving", "the service")
    assert "Paris" in box.ask()


def test_a_flag_that_the_build_lacks_never_reaches_a_restart(box):
    pid = box.pid()
    box.configure(extra_args=["--no-mmap"])
    box.lw.attempt("up").assert_refused("invalid argument: --no-mmap", "was not touched", status=1)
    assert box.pid() == pid


def test_a_broken_release_is_replaced_by_the_old_one(box):
    good = box.status()["release"], box.argv()
    box.configure(extra_args=["--lora", "/no/such.gguf"])
    box.lw.attempt("up").assert_refused("/no/such.gguf", "was restored", status=1)
    status = box.lw("status", "--json").host["services"]["chat"]
    assert (status["release"], box.argv()) == good
    assert "/no/such.gguf" in status["failed_attempt"]["cause"]
    assert "Paris" in box.ask()


def test_a_release_that_talks_nonsense_is_replaced_too(box):
    box.configure(extra_args=["--rope-freq-base", "0.001"])  # scrambles attention, as a faulty kernel would
    box.lw.attempt("up").assert_refused("talks nonsense", "allow_nonsense", "was restored", status=1)
    assert "Paris" in box.ask()


def test_the_host_restores_itself_without_the_controller(box):
    good, pipe = box.argv(), "/srv/slow-adapter"
    box.guest.run(f"mkfifo -m 644 {pipe}")
    box.configure(extra_args=["--lora", pipe])  # hangs until the pipe is opened
    with subprocess.Popen(box.lw.argv("up"), env=box.lw.env, stderr=subprocess.DEVNULL) as controller:
        wait_until(lambda: box.guest.run("pgrep -f 'api-key-file.*slow-adapte[r]'", check=False), "the switch")
        controller.terminate()
    box.guest.run("pkill -KILL -f 'sshd-session: roo[t]'", check=False)
    box.guest.run(f": > {pipe}")  # a write could meet a reader that has gone already
    wait_until(lambda: box.status()["state"] == "serving", "the old release")
    assert box.argv() == good


def test_any_text_reaches_the_server_unchanged_and_rollback_goes_back(box):
    old = box.argv()
    text = "100% $HOME ${USER} %n \"a\" 'b' \\n\n; {{ 1 + 1 }} é\t`id`\\"
    box.configure(extra_args=["--tags", text, "--tags", ";"], kv_cache="Q8_0/q8_0")
    box.lw("up")
    assert box.argv()[-8:] == ["--cache-type-k", "q8_0", "--cache-type-v", "q8_0", "--tags", text, "--tags", ";"]
    box.lw("rollback")
    assert box.argv() == old
    assert "its settings changed" in box.lw("status").out


def test_stop_start_restart_and_logs(box):
    box.lw("stop")
    assert (box.pid(), box.status()["state"]) == (0, "stopped")
    box.lw("start")
    started = box.pid()
    box.lw("start")
    assert box.pid() == started != 0
    box.lw("restart", "--service", "chat")
    assert box.pid() not in {0, started}
    assert len(box.lw("logs", "-n", "3").out.splitlines()) == 3
    assert "listening on" in box.lw("logs").out
    box.lw.attempt("logs", "--service", "chta").assert_refused("Did you mean chat?")


def test_a_restart_takes_up_a_drop_in_that_systemd_was_not_told_of(box):
    drop_in = f"/etc/systemd/system/{UNIT}.d"
    box.guest.run(f"mkdir {drop_in}; printf '[Service]\\nEnvironment=MINE=1\\n' > {drop_in}/mine.conf")
    box.lw("restart")
    assert "MINE=1" in box.guest.run(f"rm -r {drop_in}; cat /proc/{box.pid()}/environ")
    box.lw("restart")
    assert "MINE=1" not in box.guest.run(f"cat /proc/{box.pid()}/environ")


def test_hand_edits_and_an_emptied_key_are_mended(box):
    box.guest.run(f"echo '# mine' >> /etc/systemd/system/{UNIT}")
    assert "unit was edited" in box.lw("status").out
    box.lw("up")
    assert "# mine" not in box.guest.run(f"systemctl cat {UNIT}")
    box.guest.run(f": > {FOLDER}/api-key; systemctl restart {UNIT}", check=False)
    assert box.pid() == 0
    assert box.lw.attempt("status").status == 1
    box.lw("up")
    assert "Paris" in box.ask()


@pytest.mark.parametrize("folder", ["/home/admin/my módels 100%", "/srv/closed"])
def test_a_model_in_a_private_folder_is_used_in_place(box, folder):
    box.guest.run(f"mkdir -m 700 '{folder}'; install -m 600 /opt/llamawright/models/*/*.gguf '{folder}/m.gguf'")
    box.configure({"own": {"model": f"{folder}/m.gguf", "port": 8081}})
    box.lw.attempt("up").assert_refused("own.model", "chmod o+r")
    box.guest.run(f"chmod o+r '{folder}/m.gguf'")
    chat = box.pid()
    assert "Paris" in box.lw("up", "--json").host["services"]["own"]["answer"]["text"]
    assert box.pid() == chat
    assert box.guest.run(f"stat -c %a '{folder}'") == "700\n"


def test_a_prefix_that_was_moved_behind_a_link_is_refused_until_it_is_mounted(box):
    pid = box.pid()
    box.guest.run("mv /opt/llamawright /opt/large; ln -s large /opt/llamawright")
    for task in (["up"], ["uninstall", "--yes"]):
        box.lw.attempt(*task).assert_refused("/opt/large was moved or copied from /opt/llamawright", "mount --bind")
    box.guest.run("rm /opt/llamawright; mount --mkdir --bind /opt/large /opt/llamawright")
    assert (box.lw("up", "--json").host["changed"], box.pid()) == (False, pid)
    box.guest.run("umount --lazy /opt/llamawright; mv -T /opt/large /opt/llamawright")


def test_prune_removes_only_what_nothing_uses(box):
    pid = box.pid()
    assert "service own" in box.lw("prune", "--check").out
    assert "service own" in box.lw("prune", "--models").out
    assert (
        box.guest.run("ls /etc/systemd/system | grep llamawright; getent passwd llamawright-own", check=False)
        == f"{UNIT}\n"
    )
    assert len(box.guest.run(f"ls {FOLDER}/releases").split()) == 2
    assert box.lw("prune", "--json").host["changed"] is False
    assert box.pid() == pid
    box.lw("rollback")


def test_uninstall_leaves_nothing_of_ours(box):
    box.lw.attempt("uninstall").assert_refused("box", "--yes")
    assert box.pid()
    assert "--models removes it" in box.lw("uninstall", "--yes").out
    assert box.guest.run("pgrep llama-server; ls /opt/llamawright/models/*/*.gguf", check=False).endswith("Q8_0.gguf\n")
    assert "apt-get purge" in box.lw("uninstall", "--yes", "--models").out
    traces = "find / -xdev -iname '*llama*' -o -uid 65529; grep llama /etc/passwd /etc/group; pgrep llama"
    assert box.guest.run(f"{traces}; systemctl list-units --all | grep llama", check=False) == ""
    box.guest.run("test -s /srv/closed/m.gguf -a -d /srv/logs -a -d /opt")
