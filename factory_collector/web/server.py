"""Listens, and refuses to do so beyond this machine without passwords."""

import errno
import ipaddress
import logging
import os
import re
import socket

from msgspec.structs import replace
from waitress.server import BaseWSGIServer, MultiSocketServer, create_server

from factory_collector.web.access import check_accounts_can_be_told
from factory_collector.web.app import create_app
from factory_collector.web.settings import Settings
from glidein_plugin.common.errors import InputError

Server = BaseWSGIServer | MultiSocketServer
_THREADS = 6


def make_server(settings: Settings, address: str, port: int, prefix: str) -> tuple[Server, str]:
    """Return a server that listens already, and the address of its first page."""
    if not re.fullmatch(r"(?:/[\w~-][\w.~-]*)*", prefix := f"/{prefix.strip('/')}".rstrip("/"), re.ASCII):
        raise InputError(f"--prefix: {prefix!r} is not a path such as /glidein-logs")
    ip = listening_address(address, has_passwords=bool(settings.users))
    names = {address.lower().strip("[]"), str(ip)}
    if not ip.is_loopback:
        names |= {socket.gethostname().lower(), socket.getfqdn().lower()}
    try:
        listener = socket.create_server((str(ip), port), family=socket.AF_INET6 if ip.version == 6 else socket.AF_INET)
    except OSError as error:
        hint = "; --port chooses another" if error.errno == errno.EADDRINUSE else ""
        raise InputError(f"cannot listen on {ip} port {port}: {os.strerror(error.errno or 0)}{hint}") from error
    listening = (str(ip), listener.getsockname()[1])
    if not settings.users:
        check_accounts_can_be_told(listening)
    app = create_app(replace(settings, hosts=settings.hosts | names, listening=listening))
    # A queue of requests is normal, and waitress would warn of each.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    server = create_server(
        app,
        sockets=[listener],
        threads=_THREADS,
        url_prefix=prefix,
        ident="glidein-logs",
        max_request_body_size=1024,
        outbuf_overflow=1 << 30,  # A larger answer goes through TMPDIR, which may be full.
    )
    name = socket.getfqdn() if ip.is_unspecified else f"[{ip}]" if ip.version == 6 else str(ip)
    return server, f"http://{name}:{listening[1]}{prefix}/"


def listening_address(address: str, *, has_passwords: bool) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    """Read ``--host``, and refuse any address but loopback unless there are passwords."""
    try:
        ip = ipaddress.ip_address("127.0.0.1" if address == "localhost" else address.strip("[]"))
    except ValueError:
        raise InputError(f"--host: {address!r} is not an IP address, such as 127.0.0.1 or 0.0.0.0") from None
    if not ip.is_loopback and not has_passwords:
        raise InputError(
            f"listening on {ip} would show the logs to the network; give --htpasswd FILE, "
            "or stay on loopback behind a web server that asks for passwords"
        )
    return ip
