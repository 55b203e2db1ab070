"""What the collector is measured against. Each runs as a process of its own.

tar TREE OUT       one tar.gz for each glidein of one node, which is most of GlideinMonitor's cost
cat FILE           prints the StartdLog of one file, as cat_StartdLog.py does
"""

import base64
import gzip
import re
import sys
from pathlib import Path

_BLOCK = re.compile(rb"begin-base64 644 -\n(.*?)\n====", re.DOTALL)


def tar(tree: str, out: str) -> None:
    import tarfile

    for number, stderr in enumerate(Path(tree).rglob("job.*.err")):
        with tarfile.open(Path(out) / f"{number}.tar.gz", "w:gz") as archive:
            for path in (stderr.with_suffix(".out"), stderr):
                archive.add(path, path.name)


def cat(file: str) -> None:
    data = Path(file).read_bytes()
    if block := _BLOCK.search(data, data.index(b"\nStartdLog\n")):
        sys.stdout.buffer.write(gzip.decompress(base64.b64decode(block[1])))


if __name__ == "__main__":
    {"tar": tar, "cat": cat}[sys.argv[1]](*sys.argv[2:])
