package check

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"dshbridge/dsh/dshtest"
)

// powerShell installs PowerShell, and gives its path.
func powerShell(t *testing.T) string {
	if !dshtest.Real() || runtime.GOOS == "windows" {
		t.Skip("needs DSHBRIDGE_TEST_REAL=1, and sh for a program that fails")
	}
	bin, err := dshtest.Conda(t.Context(), "powershell-7.6.6", "powershell=7.6.6")
	must(t, err)
	return filepath.Join(bin, "pwsh")
}

func TestWhatPassesInPowerShell(t *testing.T) {
	pwsh := powerShell(t)
	// Each start takes a second, so the scripts that pass do much at once.
	for _, v := range []verdict{
		{`echo "é’s" # done
			$x = 'a'; $y = sh -c 'echo b'; echo $x$y
			if (sh -c 'exit 1') { echo never } else { echo c }
			!(sh -c 'exit 1')
			Remove-Item missing -ErrorAction SilentlyContinue
			try { Get-Item missing -ErrorAction Stop } catch { echo d }
			yes | Select-Object -First 1
			function f { sh -c 'exit 1'; sh -c 'echo e' }; f
			1, 2 | ForEach-Object { $_ * 2 } | Where-Object { $_ -gt 2 }
			$z = if ($x) { 'f' }; $z
			switch ($x) { 'a' { echo g } }`, 0, "é’s ab c True d y e 4 f g"},
		{`sh -c 'exit 1' || true
			sh -c 'exit 1' && echo never || echo a
			sh -c 'exit 0' || echo never &&
				echo 'b && c'
			foreach ($n in 1, 2) { sh -c "exit 0$(2 - $n)" && break; echo $n }
			sh -c 'exit 1' && exit 1`, 0, "a b && c 1"},
		// The second line does what 5.1 does with a program's standard error.
		{`sh -c 'echo a >&2' 2>&1 | cat
			function chatty { [CmdletBinding()] param() $PSCmdlet.WriteError([Management.Automation.ErrorRecord]::new([Exception]'', 'NativeCommandError', 0, $null)) }
			chatty 2>$null`, 0, "a"},
		{"sh -c 'exit 3'\necho never", 3, ""},
		{"sh -c 'exit 3' && echo never\necho never", 3, ""},
		{"sh -c 'exit 3' | cat\necho never", 1, ""},
		{"sh -c 'echo a; exit 3' | Select-Object -Last 1", 3, "a"},
		{"sh -c 'echo a >&2; exit 3' 2>&1 | cat", 3, "a"},
		{"$out = sh -c 'exit 3'; echo never", 3, ""},
		{"Set-Content t.ps1 'exit 4'; ./t.ps1; echo never", 4, ""},
		{"Set-Content t.ps1 'exit 4'; ./t.ps1 | cat", 1, ""},
		{"foreach ($n in 1, 0) { if ($true) { sh -c \"exit $n\" } }", 1, ""},
		{"& { 1, 0 | % { sh -c \"exit $_\" }; echo never }", 1, ""},
		{"try { sh -c 'exit 3'; echo never } finally { Write-Host a }", 3, "a"},
		{"sh -c 'exit 3' || exit 5", 5, ""},
		{"Get-Item missing 2>$null; echo never", 1, ""},
		{"no-such-command\nexit 0", 1, "*"},
		{"throw 'a'\nexit 0", 1, "*"},
		{"echo 'a", 2, "PowerShell cannot run it: line 1: The string is missing the terminator: '."},
		{"function f { false && true }; f", 2, "*"},
	} {
		script, err := scriptFor("pwsh", v.text)
		must(t, err)
		cmd := exec.CommandContext(t.Context(), pwsh, "-NoLogo", "-NoProfile", "-NonInteractive", "-Command", script)
		cmd.Env = append(os.Environ(), "HOME="+t.TempDir(), "POWERSHELL_TELEMETRY_OPTOUT=1", "POWERSHELL_UPDATECHECK=Off")
		v.wantFrom(t, cmd)
	}
}

func TestTheLongestScriptFitsAWindowsCommandLine(t *testing.T) {
	script, err := scriptFor("pwsh", strings.Repeat("a", maxText))
	must(t, err)
	const roomForDSH = 2000
	if len(script)+roomForDSH > 32767 || strings.Contains(script, `"`) {
		t.Errorf("%d bytes, %d double quotes", len(script), strings.Count(script, `"`))
	}
}

func TestADSHThatUsesPowerShell(t *testing.T) {
	pwsh := powerShell(t)
	host := dshtest.New(t)
	restartWith(t, host, "- {id: bash-sandbox, disabled: true}\n- {id: pwsh-sandbox, disabled: false, config: {pwshPath: "+pwsh+"}}\n",
		"POWERSHELL_TELEMETRY_OPTOUT=1", "POWERSHELL_UPDATECHECK=Off", "XDG_CACHE_HOME=/tmp", "XDG_CONFIG_HOME=/tmp", "XDG_DATA_HOME=/tmp")
	p := newPlace(t, host, "")
	_, err := p.Prepare(t.Context())
	must(t, err)
	got := p.run(Command{Text: "sh -c 'echo a >&2; sleep 1'\necho $env:A\nsh -c 'exit 3'\necho never", Env: map[string]string{"A": "it's ‘b’ $c"}})
	if got != (Result{ExitCode: 3, Output: "a\nit's ‘b’ $c\n"}) {
		t.Errorf("%+v", got)
	}
}
