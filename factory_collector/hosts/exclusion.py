"""Which of a site's hosts to keep glideins off, under the names that its scheduler knows."""

import re
import time
from collections.abc import Callable, Collection, Iterable

from msgspec import Struct
from msgspec.structs import replace

from factory_collector.hosts.host_file import hosts_in
from factory_collector.hosts.listing import Host
from factory_collector.hosts.verdict import HostState
from factory_collector.model.phrases import count
from glidein_plugin.common.errors import InputError
from glidein_plugin.common.hostlist import fold_hosts, natural_order, short_name

MOST_PERCENT = 10.0
_RECENT_SECONDS = 60 * 86400
# Names come from logs, and go into a submit file and a site's shell.
_SAFE_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,254}")


def names_of(host: Host) -> set[str]:
    """Return a host's own short name, and the scheduler's."""
    return {host.host, short_name(host.verdict.scheduler_name or host.host)}


class Exclusion(Struct):
    """Works out the names to exclude at one site.

    Attributes:
        hosts: all that have run there.
        nodes: the site's own spelling of each current node, by its short name, if the operator gave a list.
    """

    site: str
    hosts: list[Host]
    warn: Callable[[str], None]
    nodes: dict[str, str] | None = None

    @property
    def known(self) -> set[str]:
        """The short names of all its hosts."""
        return {name for host in self.hosts for name in names_of(host)}

    @property
    def bad(self) -> list[Host]:
        return [host for host in self.hosts if host.state == HostState.BAD]

    def at_entry(self, entry: str, reachable: set[str]) -> "Exclusion":
        """Return the same for an entry whose scheduler may know no other hosts than the ``reachable`` ones."""
        if elsewhere := [host.host for host in self.bad if host.host not in reachable]:
            self.warn(
                f"left out for {entry}, which has shared no host with the entries that ran there: "
                f"{fold_hosts(elsewhere)}; if they have one scheduler, declare that with 'hosts sites'"
            )
        return replace(self, hosts=[host for host in self.hosts if host.host not in elsewhere])

    def read_nodes(self, text: str, source: str) -> None:
        """Take the list of the site's current nodes, unless it seems to be another site's."""
        known = self.known
        self.nodes = hosts_in(text, known)
        if known.isdisjoint(self.nodes):
            raise InputError(f"{source} names none of the hosts that have run at {self.site}; is it that site's list?")

    def bad_names(self) -> list[str]:
        """Return the bad hosts' names, without those that would make the scheduler refuse a job."""
        names = [host.verdict.scheduler_name or _own_spelling(host) for host in self.bad]
        if self.nodes is not None:
            # Where the site lists the host's own name and not the one that the scheduler gave, the list decides.
            names = [
                name if short_name(name) in self.nodes else host.host
                for name, host in zip(names, self.bad, strict=True)
            ]
        return self._acceptable(names)

    def blacklist(self, spellings: dict[str, set[str]]) -> list[str]:
        """Return the lines of a nodes.blacklist, given the names under which each bad host has run.

        A glidein looks for a line that starts with its ``uname -n`` in single quotes, with domain and letter case.
        """
        excluded = set(map(short_name, self.bad_names()))
        hosts = [host.host for host in self.bad if not excluded.isdisjoint(names_of(host))]
        if unseen := [host for host in hosts if not spellings[host]]:
            self.warn(
                f"no glidein has run on {fold_hosts(unseen)}; the list bars a host only if 'uname -n' there gives "
                "exactly its line"
            )
        names = {name for host in hosts for name in spellings[host] or [(self.nodes or {}).get(host, host)]}
        if odd := {name for name in names if not _SAFE_NAME.fullmatch(name)}:
            self.warn(f"left out, because no host has such a name: {', '.join(sorted(odd))}")
        return [f"'{name}'" for name in sorted(names - odd, key=natural_order)]

    def own_exclusions(self, excluded: list[str], once_bad: set[str]) -> list[str]:
        """Of an entry's present --exclude, keep all but the hosts that were bad here and are no longer."""
        bad = {name for host in self.bad for name in names_of(host)}
        healed = once_bad.union(*(names_of(host) for host in self.hosts if host.host in once_bad)) - bad
        if freed := [name for name in excluded if short_name(name) in healed]:
            self.warn(f"no longer excluded, because no longer bad: {fold_hosts(freed)}")
        own = self._acceptable([name for name in excluded if short_name(name) not in healed | bad])
        if own:
            self.warn(f"kept as the entry's own exclusions, which never expire: {fold_hosts(own)}")
        return own

    def _acceptable(self, names: list[str]) -> list[str]:
        """Return the names that the scheduler knows, in its spelling, and warn of the others."""
        if odd := [name for name in names if not _SAFE_NAME.fullmatch(name)]:
            self.warn(f"left out, because no scheduler would take such a name: {', '.join(odd)}")
        names = [name for name in names if name not in odd]
        if self.nodes is None:
            return names
        if gone := [name for name in names if short_name(name) not in self.nodes]:
            self.warn(f"left out, because not among the site's nodes: {fold_hosts(gone)}")
        return [self.nodes[short_name(name)] for name in names if name not in gone]

    def check_share(self, excluded: Iterable[str], most_percent: float, also_there: Iterable[str] = ()) -> None:
        """Refuse to exclude too many hosts. That would starve the entry, and the fault is more likely ours."""
        names, recently = set(map(short_name, excluded)), time.time() - _RECENT_SECONDS
        seen = {
            host.host for host in self.hosts if host.state == HostState.BAD or (host.verdict.last_seen or 0) > recently
        }
        size = len(self.nodes) if self.nodes is not None else max(len(names), len(seen.union(also_there)))
        if 100 * len(names) > most_percent * size:
            raise InputError(
                f"this would exclude {len(names):,} of the {count(size, 'host')} of {self.site}, "
                f"which is over {most_percent:g}%; if you mean that, give --max-share {-(-100 * len(names) // size)}"
            )


def same_cluster(entry: str, hosts_by_entry: dict[str, set[str]], declared: Collection[str]) -> set[str]:
    """Return the hosts that an entry's scheduler must know. One GLIDEIN_Site can stand for several clusters.

    Entries are on one cluster if an operator has ``declared`` both, or if they have had a host in common.
    """
    groups = [hosts for name, hosts in hosts_by_entry.items() if name not in declared]
    groups.append(together := set().union(*(hosts for name, hosts in hosts_by_entry.items() if name in declared)))
    reachable = set(together if entry in declared else hosts_by_entry[entry])
    while joined := [hosts for hosts in groups if not reachable.isdisjoint(hosts) and not hosts <= reachable]:
        reachable.update(*joined)
    return reachable


def _own_spelling(host: Host) -> str:
    """Return a host's short name in its own letter case, to which schedulers are sensitive."""
    return host.verdict.name[: len(host.host)] if short_name(host.verdict.name) == host.host else host.host


def slurm_list(names: Iterable[str]) -> str:
    """Fold names for sbatch. Those that end in text stay single: Slurm before 23.11 refuses text after a range."""
    distinct = set(names)
    plain = {name for name in distinct if name[-1].isdigit()}
    return ",".join(filter(None, [fold_hosts(plain), *sorted(distinct - plain)]))
