"""The text of our file in /etc/profile.d. The controller fills it in; the host tells it from lines that others add."""

# Late in the alphabet, to come after the files whose exports it takes back.
PROFILE = "/etc/profile.d/zz-raftmend-etcdctl.sh"
HEADER = "# Written by raftmend.etcd."
GUARD = """\
# It gives root's etcdctl this host's TLS settings. A flag or a variable of yours wins over them,
# scripts never see them, and `command etcdctl` goes without them.
[ "$(id -u)" = 0 ] || return 0
if alias etcdctl >/dev/null 2>&1; then return 0; fi
"""
UNEXPORT = """
# Exported, these make etcdctl refuse the same flags in a script. They keep their values in this shell.
for raftmend_name in ETCDCTL_ENDPOINTS ETCDCTL_CACERT ETCDCTL_CERT ETCDCTL_KEY; do
    eval "raftmend_value=\\${$raftmend_name-}; unset $raftmend_name"
    [ -z "$raftmend_value" ] || eval "$raftmend_name=\\$raftmend_value"
done
unset raftmend_name raftmend_value
"""
FUNCTION = """
etcdctl() (
    endpoints={endpoints}
    cacert={cacert}
    cert={cert}
    key={key}
    api=${{ETCDCTL_API:-{api}}}

    ETCDCTL_ENDPOINTS=${{ETCDCTL_ENDPOINTS:-$endpoints}} ETCDCTL_CACERT=${{ETCDCTL_CACERT:-$cacert}}
    ETCDCTL_CERT=${{ETCDCTL_CERT:-$cert}} ETCDCTL_KEY=${{ETCDCTL_KEY:-$key}}
    for word; do
        case ${{word%%=*}} in
            --) break ;;
            --endpoints | --discovery-srv | -d | -D) ETCDCTL_ENDPOINTS= ;;
            --cacert) ETCDCTL_CACERT= ;;
            --cert) ETCDCTL_CERT= ;;
            --key) ETCDCTL_KEY= ;;
            --endpoint | --peers | -C) api=2 ETCDCTL_ENDPOINTS= ;;
            --ca-file | --cert-file | --key-file | --no-sync | --version | cluster-health) api={old_api} ;;
        esac
    done
    [ -z "${{ETCDCTL_DISCOVERY_SRV-}}" ] || ETCDCTL_ENDPOINTS=
    if [ "$api" = 2 ]; then
        ETCDCTL_CA_FILE=${{ETCDCTL_CA_FILE:-$cacert}} ETCDCTL_CERT_FILE=${{ETCDCTL_CERT_FILE:-$cert}}
        ETCDCTL_KEY_FILE=${{ETCDCTL_KEY_FILE:-$key}}
    else
        ETCDCTL_CA_FILE= ETCDCTL_CERT_FILE= ETCDCTL_KEY_FILE= ETCDCTL_ENDPOINT= ETCDCTL_PEERS=
    fi
    ETCDCTL_API=$api
    for name in API ENDPOINTS CACERT CERT KEY ENDPOINT PEERS CA_FILE CERT_FILE KEY_FILE; do
        if eval "[ -n \\"\\${{ETCDCTL_$name-}}\\" ]"; then export "ETCDCTL_$name"; else unset "ETCDCTL_$name"; fi
    done
    command etcdctl "$@"
)
"""
