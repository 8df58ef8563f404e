package toolchain

import (
	"crypto/sha512"
	"encoding/base64"
	"os"
	"path/filepath"
	"testing"

	"dshbridge/dsh/dshtest/need"
)

func TestNpmStartsFromTheUsersCache(t *testing.T) {
	need.Programs(t, "npm")
	b := newBench(t, map[string]string{"package.json": `{"dependencies":{"dep":"1.0.0"}}`})
	b.asUser(`mkdir ~/package; echo '{"name":"dep","version":"1.0.0"}' > ~/package/package.json; tar czf ~/dep.tgz -C ~ package; npm cache add ~/dep.tgz`)
	archive, err := os.ReadFile(filepath.Join(b.home, "dep.tgz"))
	b.must(err)
	sum := sha512.Sum512(archive)
	b.write(b.project, map[string]string{"package-lock.json": `{"lockfileVersion":3,"packages":{"":{"dependencies":{"dep":"1.0.0"}},"node_modules/dep":
		{"version":"1.0.0","resolved":"https://registry.example.test/dep.tgz","integrity":"sha512-` + base64.StdEncoding.EncodeToString(sum[:]) + `"}}}`})
	b.run(b.task("a"), "npm ci --offline --no-audit; test -f node_modules/dep/package.json")
}
