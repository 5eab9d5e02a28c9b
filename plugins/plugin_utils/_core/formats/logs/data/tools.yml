---
# curl and openssl.
- id: openssl-verified
  verdict: harmless
  match: ["verify return code: 0 (ok)", "^verification: ok", ssl certificate verify ok, "^verify return:1$",
          "health:true"]
  next: Nothing to do.
- id: openssl-expired
  match: [certificate has expired, "peer's certificate has expired", "certificate issuer has expired"]
  causes: cert-expired ca-expired clock-skew
  next: If this host's clock is right, renew the server's certificate or its CA.
- id: openssl-not-yet-valid
  match: [certificate is not yet valid]
  causes: cert-not-yet-valid clock-skew
  next: Compare this host's clock with that of the host that issued the certificate.
- id: openssl-unknown-issuer
  match: [unable to get local issuer certificate, unable to get issuer certificate, self-signed certificate in,
          self signed certificate in, ":self-signed certificate", ":self signed certificate", "problem: self",
          "lookup: self", "code: 18 (self", unable to verify the first certificate, certificate signature failure,
          certificate issuer is not recognized, certificate issuer has been marked as not trusted]
  causes: wrong-ca missing-intermediate ca-file-malformed
  next: Give curl (--cacert) or openssl (-CAfile) etcd's own CA. It is often not the CA of Kubernetes.
- id: openssl-name-mismatch
  match: [no alternative certificate subject name matches, does not match target host, hostname mismatch,
          ip address mismatch, requested domain name does not match]
  causes: san-missing
  next: Dial a name that is among the certificate's SANs, or add this one to them.
- id: openssl-key-usage
  match: [unsupported certificate purpose, unsuitable certificate purpose, certificate type not approved]
  causes: wrong-key-usage
  next: Reissue the certificate with both serverAuth and clientAuth.
- id: openssl-not-a-ca
  match: [invalid ca certificate, key usage does not include certificate signing, path length constraint exceeded]
  causes: not-a-ca
  next: Reissue the CA with its own key, with CA:TRUE and keyCertSign.
- id: openssl-weak
  match: [ca md too weak, ee key too small, certificate key too weak, digest algorithm too weak]
  causes: weak-signature
  next: Reissue the certificate with SHA-256, and a key of at least 2048 bits.
- id: openssl-certificate-required
  match: [alert certificate required, ssl alert number 116, client certificate not found]
  causes: no-client-cert
  next: Give the client a certificate and its key, with --cert and --key.
- id: openssl-certificate-refused
  match: [alert bad certificate, alert unknown ca, alert certificate expired, alert certificate unknown,
          alert decrypt error, ssl alert number 42, ssl alert number 45, ssl alert number 48,
          ssl peer cannot verify your certificate]
  causes: no-client-cert CHAIN cert-not-allowed
  next: etcd refused this client's certificate, or got none. Its "rejected connection" line has the reason.
- id: openssl-no-agreement
  match: [alert handshake failure, alert protocol version, no protocols available, no ciphers available,
          "routines:%s:unsupported protocol", no common encryption algorithm, ssl alert number 40, ssl alert number 70]
  causes: cipher-mismatch tls-version-mismatch no-client-cert
  next: Compare what the client offers with etcd's cipher-suites and tls-min-version.
- id: openssl-server-fails
  match: [alert internal error, ssl alert number 80]
  causes: key-mismatch file-missing file-unreadable
  next: The server cannot load its own certificate or key. Its log says why.
- id: openssl-plaintext-server
  match: [wrong version number, packet length too long, "ssl23_get_server_hello:unknown protocol",
          record that exceeded the maximum permissible length]
  causes: tls-to-plaintext
  next: This port speaks plain HTTP. Dial http://, or check the listen URL.
- id: openssl-key-mismatch
  match: [key values mismatch, private key does not match the certificate]
  causes: key-mismatch
  next: Give the key that belongs to this certificate.
- id: openssl-file-unusable
  match: ["curl: (58)", "curl: (77)", unable to set private key file, could not load pem client certificate,
          error setting certificate, no start line, unable to load certificate, unable to load private key,
          could not read certificate from, could not read private key from, could not open file or uri]
  causes: file-missing file-unreadable cert-file-malformed key-unusable key-mismatch
  next: Check the path, that the file is PEM, and that the key is this certificate's. etcd's keys usually need root.
- id: openssl-verify-failed
  match: ["curl: (60)", certificate verify failed, "^verify error:", "^verification error:",
          curl failed to verify the legitimacy, "^error %s: verification failed$"]
  causes: CHAIN san-missing
  next: The client refused the server's certificate. `openssl s_client` with -CAfile shows the reason.
- id: curl-no-reply
  match: [empty reply from server, received http/0.9 when not allowed]
  causes: plaintext-to-tls cert-revoked source-not-in-san
  next: The server hung up. Dial https:// with a client certificate; if you did, read etcd's log.
- id: curl-cannot-resolve
  match: ["curl: (6)"]
  causes: dns-failure
  next: Run `getent hosts` for the name on this host.
- id: curl-proxy
  match: ["curl: (5)", connect tunnel failed, from proxy after connect]
  causes: proxy
  next: Add etcd's addresses to no_proxy, or give curl --noproxy.
- id: curl-cannot-connect
  match: ["curl: (7)", "connect:errno=111", "connect:errno=113", "bio_connect:connect error"]
  causes: UNREACHABLE
  next: Check that etcd runs and listens on this address, and that firewalls let the port through.
- id: curl-timed-out
  match: ["curl: (28)", "connect:errno=110"]
  causes: network-blocked no-quorum overloaded
  next: With no connection, look at the firewalls. A member without quorum takes the connection and never answers.
- id: openssl-hung-up
  match: ["curl: (35)", "curl: (56)", ssl_error_syscall, unexpected eof while reading, "write:errno=104",
          no peer certificate available, "curl: (55)", "curl: (16)", "curl: (52)"]
  causes: no-client-cert tls-to-plaintext CHAIN SILENT
  next: The other side hung up during TLS. etcd's "rejected connection" line from this moment says why.
- id: health-false
  match: ["health:false"]
  causes: no-quorum quota-exceeded data-corrupt
  next: The member answers, and calls itself unhealthy. Run `etcdctl alarm list`, and check that it has a leader.
