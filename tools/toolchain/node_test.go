package toolchain

import (
	"testing"

	"dshbridge/dsh/dshtest/need"
)

func TestNpmInstallsWithThePlainCommand(t *testing.T) {
	need.Programs(t, "npm")
	b := newBench(t, map[string]string{"package.json": "{}", "package/package.json": `{"name":"dep","version":"1.0.0"}`})
	b.asUser("tar czf dep.tgz package")
	b.run(b.task("a"), "npm install --offline --no-audit ./dep.tgz; test -d node_modules/dep; test ! -e ~/.npm")
}
