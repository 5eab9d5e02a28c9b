"""Files as the installers write them."""

from plugins.plugin_utils._core.formats.launch.pod import read_pod
from plugins.plugin_utils._core.formats.launch.systemd.unit import read_unit

UNIT = "/etc/systemd/system/etcd.service"
VENDOR = "/usr/lib/systemd/system/etcd.service"
MANIFEST = "/etc/kubernetes/manifests/etcd.yaml"

DEBIAN = {
    VENDOR: """[Unit]
Description=etcd

[Service]
Environment=DAEMON_ARGS=
Environment=ETCD_NAME=%H
Environment=ETCD_DATA_DIR=/var/lib/etcd/default
EnvironmentFile=-/etc/default/%p
User=etcd
ExecStart=/usr/bin/etcd $DAEMON_ARGS

[Install]
WantedBy=multi-user.target
""",
    "/etc/default/etcd": '# Options\nDAEMON_ARGS="--heartbeat-interval=200 --log-level info"\n',
}

RED_HAT = {
    VENDOR: r"""[Service]
WorkingDirectory=/var/lib/etcd/
EnvironmentFile=-/etc/etcd/etcd.conf
User=etcd
ExecStart=/bin/bash -c "GOMAXPROCS=$(nproc) /usr/bin/etcd --name=\"${ETCD_NAME}\" --data-dir=\"${ETCD_DATA_DIR}\""
""",
    "/etc/etcd/etcd.conf": '#[Member]\nETCD_DATA_DIR="/var/lib/etcd/default.etcd"\nETCD_NAME="default"\n',
}

DOCKER = {
    UNIT: "[Service]\nUser=root\nEnvironmentFile=-/etc/etcd.env\nExecStart=/usr/local/bin/etcd\n",
    "/usr/local/bin/etcd": r"""#!/bin/bash
/usr/bin/docker run \
  --restart=on-failure:5 \
  --env-file=/etc/etcd.env \
  --net=host \
  -v /etc/ssl/etcd/ssl:/etc/ssl/etcd/ssl:ro \
  -v /srv/etcd:/var/lib/etcd:rw \
  --oom-kill-disable \
  --name=etcd1 \
  quay.io/coreos/etcd:v3.5.22 \
  /usr/local/bin/etcd \
  "$@"
""",
    "/etc/etcd.env": "ETCD_NAME=etcd1\nETCD_DATA_DIR=/var/lib/etcd\n",
}

BY_HAND = {
    UNIT: r"""[Service]
Environment="ETCD_LOG_LEVEL=info" GOGC=50
ExecStart=/usr/local/bin/etcd \
  --name node1 \
# the fast disk
  --data-dir="/srv/my etcd" \
  --client-cert-auth \
  --heartbeat-interval=100
Restart=always
"""
}

SCRIPT = {
    UNIT: "[Service]\nExecStart=/opt/start.sh --name=%H\n",
    "/opt/start.sh": """#!/bin/sh
set -a
[ -f /etc/etcd.sh ] && . /etc/etcd.sh
set +a
DIR=/srv
cd $DIR
exec nice -n -5 etcd --data-dir "${DIR}/etcd" $EXTRA "$@" 2>&1
""",
    "/etc/etcd.sh": "ETCD_LOG_LEVEL='warn' # quiet\nEXTRA=--enable-pprof\n",
}

KUBEADM = """apiVersion: v1
kind: Pod
metadata:
  name: etcd
  namespace: kube-system
spec:
  containers:
  - command:
    - etcd
    - --name=node1
    # keep on the fast disk
    - --data-dir=/var/lib/etcd
    - --snapshot-count
    - "10000"
    image: registry.k8s.io/etcd:3.5.21-0
    livenessProbe:
      failureThreshold: 8
      httpGet:
        host: 127.0.0.1
        path: /livez
        port: probe-port
      periodSeconds: 5 # often
    name: etcd
    ports:
    - containerPort: 2381
      name: probe-port
    volumeMounts:
    - mountPath: /var/lib/etcd
      name: etcd-data
  hostNetwork: true
  volumes:
  - hostPath:
      path: /srv/etcd
      type: DirectoryOrCreate
    name: etcd-data
status: {}
"""

SHELL_POD = """apiVersion: v1
kind: Pod
metadata: {name: etcd}
spec:
  containers:
    - name: etcd
      image: etcd:3.5
      command: [sh, -c]
      args:
        - |
          exec etcd \\
            --name=$(NODE) \\
            --data-dir='/var/lib/etcd'
      env:
        - name: NODE
          value: node1
"""


def unit(texts, version=None):
    """Read the one service among `texts`, with its drop-ins."""
    files = [path for path in texts if path.endswith(".service")] + sorted(path for path in texts if ".d/" in path)
    files = [path for path in files if "/systemd/" in path]
    return read_unit("etcd.service", files, texts, "node1.example", "etcd", version)


def read(texts):
    if MANIFEST not in texts:
        return unit(texts)
    pod = read_pod(MANIFEST, texts[MANIFEST])
    return pod and pod.launch


def with_env_file(dialect, text):
    start = {
        "systemd": "EnvironmentFile=/etc/etcd.env\nExecStart=/usr/bin/etcd",
        "docker": "ExecStart=/usr/bin/docker run --env-file /etc/etcd.env etcd:3 etcd",
        "shell": "ExecStart=/bin/bash -ac '. /etc/etcd.env; exec etcd'",
    }
    return {UNIT: f"[Service]\n{start[dialect]}\n", "/etc/etcd.env": text}


def service(*lines, **texts):
    return unit({UNIT: "\n".join(["[Service]", *lines, ""]), **texts})


def args(launch):
    return [word.text for word in launch.args]


def env(launch):
    return {variable.name: variable.value for variable in launch.env}
