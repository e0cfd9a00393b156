"""Network namespaces and the cables between them. Nothing here has an end in the machine's own network."""

import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

NOBODY = "02:00:00:00:00:00"  # A hardware address that no interface has.


class Namespace:
    """A host, as far as the network can tell. It goes when `stack` closes, and its cables with it."""

    def __init__(self, hostname: str, stack: ExitStack) -> None:
        self.hostname, self.name = hostname, f"goldrun-drill-{os.getpid()}-{hostname}"
        subprocess.run(["ip", "netns", "add", self.name], check=True)
        stack.callback(subprocess.run, ["ip", "netns", "delete", self.name], check=True)
        self.ip("link set lo up")

    def ip(self, words: str) -> bytes:
        return subprocess.check_output(["ip", "-netns", self.name, *words.split()])

    def inside(self, *command: object) -> list[str]:
        """`ip netns exec` would mount another /sys, in which an engine finds no control groups."""
        named = ["unshare", "--uts", "sh", "-c", 'hostname "$0" && exec "$@"', self.hostname]
        return ["nsenter", f"--net=/run/netns/{self.name}", *named, *map(str, command)]


class Cable:
    """A veth pair from a client to a server. `number` makes its name and its addresses unique."""

    def __init__(self, client: Namespace, server: Namespace, number: int) -> None:
        self.client_address, self.server_address = f"10.0.{number}.2", f"10.0.{number}.1"
        self._device, self._client = f"cable{number}", client
        self._far_addresses = {client: self.server_address, server: self.client_address}
        client.ip(f"link add {self._device} type veth peer name {self._device} netns {server.name}")
        for end, address in ((client, self.client_address), (server, self.server_address)):
            end.ip(f"address add {address}/30 dev {self._device}")
            end.ip(f"link set {self._device} up")

    @contextmanager
    def cut(self) -> Iterator[None]:
        """Every packet vanishes, both ways. Taking the link down would tell each end at once."""
        for end, far in self._far_addresses.items():
            end.ip(f"neighbour replace {far} lladdr {NOBODY} nud permanent dev {self._device}")
        try:
            yield
        finally:
            for end, far in self._far_addresses.items():
                end.ip(f"neighbour delete {far} dev {self._device}")

    def bytes_carried(self) -> int:
        """Both ways, with the packets' headers."""
        counts = json.loads(self._client.ip(f"-json -statistics link show {self._device}"))[0]["stats64"]
        return counts["rx"]["bytes"] + counts["tx"]["bytes"]
