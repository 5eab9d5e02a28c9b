"""The share of etcd's messages at warning and above that the log table knows, for each release.

    python -m tests.tools.log_coverage ETCD_CLONE TAG... [--unknown]

It reads the calls of a logger that have a literal message, in the server and the libraries of etcd's own repository.
"""

import argparse
import json
import re
import subprocess
import tarfile

from plugins.plugin_utils._core.formats.logs.explain import FATAL, UNKNOWN, explain

CALL = re.compile(
    r"(?:[lL]g|[lL]og|[lL]ogger|[lL]ogger\(\)|\bl)\.(?:Merge|D)?(Warn|Error|Fatal|Panic)(?:ing)?(?:f|ln)?\("
    r'\s*(?:fmt\.Sprintf\(\s*)?((?:(?:"(?:[^"\\]|\\.)*"|`[^`]*`)\s*\+?\s*)+)'
)
LITERAL = re.compile(r'"((?:[^"\\]|\\.)*)"|`([^`]*)`')
VERB = re.compile(r"%[-+#.\d]*[a-zA-Z]")
# Tests, tools, client programs and the proxies are not the server.
ELSEWHERE = re.compile(
    r"_test\.go$|(^|/)(tests?|testing|testutils?|rafttest|e2e|integration|functional|contrib|tools|hack|vendor|mock"
    r"|etcdctl|etcdutl|proxy|cache|client/v[23]|client/internal|clientv3|expect|cmd)/|(grpc_proxy|gateway|testing)\.go$"
)


def messages(clone: str, tag: str) -> dict[str, str]:
    """Each message with its level. An `x` stands for each value."""
    found = {}
    archive = ["git", "-C", clone, "archive", tag, "--", "*.go"]
    with subprocess.Popen(archive, stdout=subprocess.PIPE) as git, tarfile.open(fileobj=git.stdout, mode="r|") as tree:
        for file in tree:
            if file.isfile() and not ELSEWHERE.search(file.name) and (source := tree.extractfile(file)):
                for level, literals in CALL.findall(source.read().decode()):
                    text = "".join(map("".join, LITERAL.findall(literals))).replace("\\n", " ").replace('\\"', '"')
                    text = VERB.sub("x", text).replace("%%", "%").strip()
                    if re.search("[a-z]{3}", text):
                        found[text] = level.lower()
    return found


def is_known(message: str, level: str) -> bool:
    """That a fatal line is a fault is no knowledge of it."""
    return explain(json.dumps({"level": level, "msg": message})).pattern not in (UNKNOWN.id, FATAL.id)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone")
    parser.add_argument("tags", nargs="+")
    parser.add_argument("--unknown", action="store_true", help="list the messages that are not known")
    arguments = parser.parse_args()
    for tag in arguments.tags:
        found = messages(arguments.clone, tag)
        unknown = [(level, message) for message, level in found.items() if not is_known(message, level)]
        print(f"{tag}: {len(found) - len(unknown)} of {len(found)}, {1 - len(unknown) / len(found):.1%}")
        for level, message in unknown if arguments.unknown else ():
            print(f"  {level} {message}")


if __name__ == "__main__":
    main()
