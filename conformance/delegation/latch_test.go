package delegation

import (
	"os"
	"path/filepath"

	. "dshbridge/conformance/internal/rig"
)

// A latch holds up every run of a command while it is shut, in whichever folder that runs.
type latch struct {
	p    project
	file string
}

func (p project) newLatch() latch { return latch{p, filepath.Join(p.Host.Folder(), "shut")} }

// command leaves a GateFile in its folder if it has to wait.
func (l latch) command() string {
	return "while [ -e " + l.file + " ]; do echo " + l.file + " > " + GateFile + "; sleep 0.1; done"
}

// awaitIn waits until a command in a folder stands at this latch.
func (l latch) awaitIn(folder string) {
	l.p.T.Helper()
	Until(l.p.T, "the latch", func() bool {
		text, _ := os.ReadFile(filepath.Join(folder, GateFile)) // which is not there at first
		return string(text) == l.file+"\n"
	})
}

// check passes on fixed work, once the latch is open.
func (l latch) check() Args { return Args{"check": l.command() + "; test -e fixed"} }

func (l latch) shut() { Must(l.p.T, os.WriteFile(l.file, nil, 0o644)) }
func (l latch) open() { Must(l.p.T, os.Remove(l.file)) }

// landingFiles are those of a name at the top of the landing copies.
func (p project) landingFiles(name string) (found []string) {
	for _, depth := range []string{"*", "*/*", "*/*/*"} {
		files, err := filepath.Glob(filepath.Join(p.Supervisor.StateDir, "work", "landing", depth, name))
		Must(p.T, err)
		found = append(found, files...)
	}
	return found
}

// awaitLandingGate waits until a landing's check stands at a gate, and returns that file.
func (p project) awaitLandingGate() string {
	p.T.Helper()
	var gates []string
	Until(p.T, "the landing's check", func() bool {
		gates = p.landingFiles(GateFile)
		return len(gates) > 0
	})
	return gates[0]
}
