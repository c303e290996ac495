"""The owner's packages and apt sources, under a guest's real apt."""

from support import debs
from support.samples import toy_engine

OURS = "/etc/apt/sources.list.d/llamawright-lab.sources"


def test_up_mends_a_clash_of_sources_and_removes_no_package(new_guest, lw, tmp_path, model):
    with new_guest() as guest:
        guest.install("python3", "python3-apt")
        conflicts = "echo 'Conflicts: ninja-build' >> root/DEBIAN/control"
        guest.run(f"dpkg -i {debs.publish(guest, 'precious', 1, conflicts)}")
        guest.run("sed -i 's|yes|yes signed-by=/theirs.gpg|' /etc/apt/sources.list.d/lab.list")
        ours = "Types: deb\nURIs: file:/srv/debs/\nSuites: ./\nTrusted: yes\nSigned-By: /ours.asc\n"
        guest.run(f"cat > {OURS}", stdin=ours.encode())
        assert "Conflicting values set for option Signed-By" in guest.run("apt-get check 2>&1", check=False)

        services = {"chat": {"model": model}}
        variables = {"llama_source": toy_engine(tmp_path / "toy"), "llama_backend": "cpu", "llama_services": services}
        lw.configure(guest.variables() | variables)
        assert f"Remove {OURS}" in lw("plan", "--json").host["steps"][0]
        lw.attempt("up").assert_refused("apt would remove precious to install", "ninja-build", status=1)
        guest.run(f"apt-get check && dpkg -L precious && test ! -e {OURS}")
