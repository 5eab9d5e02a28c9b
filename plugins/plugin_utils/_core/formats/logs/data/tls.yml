---
- id: peer-source-resolver-down
  match: ["does not match any of dnsnames%stemporary failure", "does not match any of dnsnames%sconnection refused",
          "does not match any of dnsnames%stimeout", "does not match any of dnsnames%sserver misbehaving"]
  causes: dns-failure ptr-missing source-not-in-san
  next: >-
    This member's resolver did not answer. Add the IP SAN {source} to the connecting peer's certificate, which needs
    no DNS. Or repair the resolver, and have it return {ptr}.
- id: peer-source-no-record
  match: ["does not match any of dnsnames%s(lookup"]
  causes: ptr-missing source-not-in-san
  next: >-
    DNS has no record that ties the peer's address to its SANs. Add the IP SAN {source} to the connecting peer's
    certificate. Where addresses change, as with pods, have this member's resolver return {ptr}.
- id: peer-source-other-name
  match: [does not match any of dnsnames]
  causes: ptr-missing source-not-in-san
  next: >-
    DNS or /etc/hosts answered with other names; case matters. Add the IP SAN {source} to the connecting peer's
    certificate, or the name that `getent hosts` gives for it here. Or have this member's resolver return {ptr}.
- id: peer-source-not-in-san
  match: ["rejected connection%scertificate is valid for", "rejected connection%scontain any ip sans"]
  causes: source-not-in-san
  next: Add the IP SAN {source} to the connecting peer's certificate. `ip route get` there shows why it is the source.
- id: grpc-san-mismatch
  match: ["createtransport%scertificate is valid for"]
  causes: san-missing apiserver-first-endpoint
  next: >-
    Add {wanted} to the SANs of the member that was dialled. If that is another member's name, this is kube-apiserver
    1.13.0 to 1.16.2, and every member needs it.
- id: san-mismatch
  match: [certificate is valid for, contain any ip sans, is not valid for any names, relies on legacy common name]
  causes: san-missing
  next: Add {wanted} to the SANs of the server's certificate. Go ignores the CN, and an address needs an IP SAN.
- id: not-yet-valid
  match: ["not yet valid: current time %s is before"]
  causes: cert-not-yet-valid clock-skew
  next: Compare this host's clock with that of the host that issued the other side's certificate.
- id: expired
  match: ["not yet valid: current time %s is after"]
  causes: cert-expired ca-expired clock-skew
  next: If this host's clock is right, renew the other side's certificate or its CA. Renew all before any restart.
- id: outside-validity
  match: [certificate has expired or is not yet valid]
  causes: TIME
  next: Check the dates of the other side's certificate and of the CA, and this host's clock.
- id: insecure-algorithm
  match: [insecure algorithm, algorithm unimplemented]
  causes: weak-signature
  next: Reissue the other side's certificate with SHA-256.
- id: issuer-not-a-ca
  match: [parent certificate cannot sign, is not authorized to sign, too many intermediates for path length]
  causes: not-a-ca
  next: Reissue the CA with its own key, with CA:TRUE, keyCertSign and constraints that allow the certificate.
- id: critical-extension
  match: [unhandled critical extension]
  causes: unknown-extension
  next: Reissue the other side's certificate, or its CA, without marking that extension critical.
- id: same-name-other-key
  match: ["unknown authority (possibly because of%sverification"]
  causes: wrong-ca ca-changed-without-restart
  next: Two CAs share one name. Compare the fingerprints of the CA files across hosts.
- id: unknown-authority
  match: [certificate signed by unknown authority, failed to load system roots]
  causes: TRUST
  next: This side does not trust the other's issuer. Check its CA file, and restart it if that changed since it started.
- id: key-usage
  match: [incompatible key usage]
  causes: wrong-key-usage
  next: Give the other side's certificate both serverAuth and clientAuth. Its CA must not exclude them either.
- id: no-client-certificate
  match: ["client didn't provide a certificate", "tls: certificate required"]
  causes: no-client-cert load-balancer-check probe-misconfigured wrong-ca
  next: >-
    Give the client a certificate from the CA that etcd trusts: a Go client withholds any other. Point health checks
    at an http listen-metrics-urls.
- id: revoked
  match: ["certificate serial %s revoked"]
  causes: cert-revoked
  next: Issue the client a new certificate. etcd compares only the serial number, so check that the CRL is this CA's.
- id: not-allowed
  match: [client certificate authentication failed, commonname authentication failed]
  causes: cert-not-allowed
  next: Compare the certificate's CN and SANs with the cert-allowed-cn and cert-allowed-hostname settings.
- id: key-mismatch
  match: [private key does not match public key, private key type does not match public key]
  causes: key-mismatch
  next: Install the certificate's own key, and put the leaf first in its file. During a renewal this heals by itself.
- id: key-unusable
  match: [failed to parse private key, pem data in key input, "pem block with type ending in private key",
          found a certificate rather than a key, found unknown private key type]
  causes: key-unusable
  next: The key file must hold an unencrypted PEM key. etcd 3.3 and older cannot read Ed25519.
- id: certificate-unreadable
  match: [pem data in certificate input, pem block in certificate input]
  causes: cert-file-malformed
  next: Look for a byte order mark, DER in place of PEM, an empty file, or swapped certificate and key settings.
- id: crl-malformed
  match: ["x509: malformed crl", "x509: unsupported crl version", "x509: malformed tbs crl"]
  causes: crl-malformed
  next: >-
    This is about etcd's own CRL file. From 3.6 it must be DER and version 2, or every client with a certificate is
    dropped. Convert a PEM file with `openssl crl -outform DER`.
- id: certificate-refused-by-go
  match: ["x509: negative serial number", "x509: %sincorrectly marked critical"]
  causes: cert-file-malformed ca-file-malformed
  next: >-
    Newer releases cannot parse this certificate. Reissue it with a positive serial number and no such critical mark.
- id: alpn-missing
  match: [missing selected alpn property, "tls: no application protocol", client requested unsupported application]
  causes: alpn-missing proxy wrong-port
  next: Newer gRPC clients demand that the server selects h2. Let a balancer pass TCP through, or offer h2 by ALPN.
- id: certificate-malformed
  match: ["x509: malformed", "asn1: structure error", "asn1: syntax error", "x509: trailing data"]
  causes: ca-file-malformed cert-file-malformed
  next: A CA file may hold nothing but whole certificates. Take out any private key.
- id: tls-file-missing
  match: [".pem: no such file", ".crt: no such file", ".key: no such file", ".crl: no such file",
          "rejected connection%sno such file"]
  causes: file-missing
  next: Restore the file, or correct the setting. In a container the path must be inside a mount.
- id: cipher-list-invalid
  match: [unexpected tls cipher suite, missing an http/2-required, contains an http/2-approved cipher suite]
  causes: invalid-setting cipher-mismatch
  next: Use Go's names in cipher-suites, and include TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256 or its ECDSA twin.
- id: no-common-cipher
  match: [no cipher suite supported by both, "remote error: tls: handshake failure"]
  causes: cipher-mismatch no-client-cert
  next: Make cipher-suites include one that the client offers and that suits the server's key type.
- id: no-common-version
  match: [client offered only unsupported versions, "unsupported, maximum protocol version",
          protocol version not supported, unsupported sslv2 handshake]
  causes: tls-version-mismatch load-balancer-check
  next: Replace haproxy's ssl-hello-chk with an HTTP check of /health, or compare the client with tls-min-version.
- id: plaintext-client
  match: ["rejected connection%sfirst record does not look like", "rejected connection%soversized record received",
          "handshake error from%sfirst record does not look like", client sent an http request to an https server,
          malformed http response x15x03]
  causes: plaintext-to-tls load-balancer-check probe-misconfigured
  next: Give the client an https endpoint, the CA, a certificate and a key. A bare etcdctl has none of them.
- id: plaintext-server
  match: [first record does not look like a tls handshake, server gave http response to https client,
          oversized record received]
  causes: tls-to-plaintext
  next: The other side listens on http. Make its listen URL, its advertised URL and the member list agree.
- id: tls-ignored
  match: ["scheme%sis http%swhile%signor"]
  causes: tls-not-in-force
  next: This URL takes connections without TLS. Make it https, unless it is a loopback URL meant to be open.
- id: openssl-client-refuses
  match: ["local error: tls: bad record mac"]
  causes: TIME TRUST san-missing
  next: >-
    This is how etcd sees an OpenSSL client, such as curl or Python, refuse its certificate. Read the client's error.
- id: alert-expired
  match: ["remote error: tls: expired certificate"]
  causes: TIME
  next: The other side finds this side's certificate outside its dates. Check them, the CA's, and the other clock.
- id: alert-unknown-authority
  match: ["remote error: tls: unknown certificate authority"]
  causes: TRUST not-a-ca weak-signature
  next: The other side does not trust this side's issuer. Check its CA file, and read its log for the reason.
- id: alert-internal
  match: ["remote error: tls: internal error"]
  causes: key-mismatch file-missing file-unreadable
  next: The server cannot load its own certificate or key. Its log says why.
- id: client-refuses-certificate
  match: ["rejected connection%sremote error: tls:", "handshake error from%sremote error: tls:"]
  causes: CHAIN san-missing apiserver-first-endpoint
  next: The client refused this server's certificate. The reason is in the client's log.
- id: server-refuses-certificate
  match: ["remote error: tls:"]
  causes: CHAIN no-client-cert cert-not-allowed
  next: The server refused this side's certificate. The reason is in its log, in a "rejected connection" line.
- id: handshake-abandoned
  verdict: harmless
  match: ["rejected connection%s(error eof, servername", "rejected connection%s: eof, servername",
          "rejected connection%sconnection reset by peer, servername"]
  causes: cancelled-request load-balancer-check
  next: A client began a handshake and left, as kube-apiserver does with spare connections. Act only if a client fails.
- id: bare-connection
  verdict: harmless
  match: ["rejected connection%s(error eof", "rejected connection%s: eof", "handshake error from%s: eof",
          "rejected connection%sconnection reset by peer", "handshake error from%sconnection reset by peer",
          "rejected connection%sbroken pipe"]
  causes: bare-tcp-probe cancelled-request
  next: >-
    Nothing is broken. A load balancer's TCP check or an old kube-apiserver's /healthz does this. To quiet it, check
    /health on an http listen-metrics-urls, or probe the apiserver at /healthz/ping.
