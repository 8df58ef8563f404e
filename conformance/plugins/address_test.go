package plugins_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"dshbridge/conformance/internal/rig"
	"dshbridge/dsh/dshtest"
)

func TestTheCompanionGivesTheLoginAtAnyAddress(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs 127.0.0.2 and SSL_CERT_FILE")
	}
	host := dshtest.V02.New(t)
	cert, key := certificate(t, host.Folder())
	host.Env = append(host.Env, "SSL_CERT_FILE="+cert)
	_, port, err := net.SplitHostPort(host.URL[len("http://"):])
	rig.Must(t, err)
	for i, at := range []struct {
		origin string
		flags  []string
	}{
		{"http://127.0.0.2", []string{"--host", "127.0.0.2"}},
		{"https://localhost", []string{"--tls-cert", cert, "--tls-key", key}},
	} {
		host.Flags = at.flags
		rig.Must(t, host.Restart(t.Context()))
		host.LaunchURL = fmt.Sprintf("%s:%s", at.origin, port) // so the bridge is given no token
		if i == 0 {
			matches(t, command(t, host, "install"), "answers at "+host.LaunchURL)
		}
		matches(t, command(t, host, "doctor"), `ok +login`)
	}
}

// certificate writes one for the name localhost alone, and its key.
func certificate(t *testing.T, folder string) (certPath, keyPath string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	rig.Must(t, err)
	template := &x509.Certificate{DNSNames: []string{"localhost"}, NotAfter: time.Now().Add(time.Hour)}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	rig.Must(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	rig.Must(t, err)
	certPath = filepath.Join(folder, "cert.pem")
	keyPath = filepath.Join(folder, "key.pem")
	rig.Must(t, os.WriteFile(certPath, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}), 0o600))
	rig.Must(t, os.WriteFile(keyPath, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}), 0o600))
	return certPath, keyPath
}
