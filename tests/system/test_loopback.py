"""A made-up node, in namespaces of its own, whose name stands for its Ethernet address."""

import shutil
import subprocess
import sys

import pytest

from tests.install.conftest import namespaces_work

NODE = """
hostname node01 && mount --bind "$0" /etc/hosts && ip link set lo up && ip addr add 192.0.2.10/24 dev lo || exit
ip addr add 2001:db8::10/64 dev lo nodad
exec "$@"
"""
PROGRAM = """
import errno, socket
from stoker.system.loopback import leave_network

def has(address):
    try:
        socket.create_server((address, 0), family=socket.AF_INET6 if ":" in address else socket.AF_INET)
    except OSError:
        return False
    return True

had_ipv6 = has("2001:db8::10")
leave_network()
server = socket.create_server((socket.gethostname(), 0))
socket.create_connection((socket.getfqdn(), server.getsockname()[1]))
print(server.getsockname()[0], has("192.0.2.11"), has("2001:db8::10") == had_ipv6)
"""


@pytest.mark.skipif(not (shutil.which("ip") and namespaces_work()), reason="needs ip and namespaces")
@pytest.mark.parametrize(("entry", "address"), [("192.0.2.10 node01.test node01", "192.0.2.10"), ("", "127.0.0.2")])
def test_the_machine_keeps_its_name_and_addresses(tmp_path, entry, address):
    hosts = tmp_path / "hosts"
    hosts.write_text(text := f"127.0.0.1 localhost # node01\n{entry}")
    node = ["unshare", "--map-root-user", "--mount", "--uts", "--net", "bash", "-c", NODE, hosts]
    done = subprocess.run([*node, sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert done.stdout.split() == [address, "False", "True"], done.stderr
    assert hosts.read_text() == text
