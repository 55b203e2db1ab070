"""What the collector is measured against. Each runs as a process of its own.

tar TREE OUT       one tar.gz for each pair of streams, up to 10,000, which is most of GlideinMonitor's cost
grep TREE WORD     a plain loop that decodes every block
cat FILE           prints the StartdLog of one file, as cat_StartdLog.py does
"""

import base64
import gzip
import re
import sys
from pathlib import Path

_BLOCK = re.compile(rb"begin-base64 644 -\n(.*?)\n====", re.DOTALL)


def pairs(tree: Path) -> list[tuple[Path, Path]]:
    nodes = [(path.with_name(path.name.replace("stderr", "stdout")), path) for path in tree.rglob("_condor_stderr.*")]
    jobs = [path for path in tree.rglob("job.*.err") if not path.with_suffix(".nodes").exists()]
    return nodes + [(path.with_suffix(".out"), path) for path in jobs]


def decoded_blocks(data: bytes) -> list[bytes]:
    return [gzip.decompress(base64.b64decode(body)) for body in _BLOCK.findall(data)]


def tar(tree: str, out: str) -> None:
    import tarfile

    for number, pair in enumerate(pairs(Path(tree))[:10000]):
        with tarfile.open(Path(out) / f"{number % 1000}.tar.gz", "w:gz") as archive:
            for path in pair:
                archive.add(path, path.name)


def grep(tree: str, word: str) -> None:
    for stdout, stderr in pairs(Path(tree)):
        data = stderr.read_bytes()
        logs = [stdout.read_bytes(), data, *decoded_blocks(data)]
        if any(word.encode() in log for log in logs):
            print(stderr)


def cat(file: str) -> None:
    data = Path(file).read_bytes()
    if block := _BLOCK.search(data, data.index(b"\nStartdLog\n")):
        sys.stdout.buffer.write(gzip.decompress(base64.b64decode(block[1])))


if __name__ == "__main__":
    {"tar": tar, "grep": grep, "cat": cat}[sys.argv[1]](*sys.argv[2:])
