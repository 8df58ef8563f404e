package connect

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"dshbridge/dsh"
	"dshbridge/dsh/companion"
	"dshbridge/dsh/dshtest"
	"dshbridge/dsh/dshtest/remotehost"
)

// The test binary stands in for `dsh` when this variable names a behaviour.
const behaviourVariable = "CONNECT_TEST_DSH"

func TestMain(m *testing.M) {
	if behaviour := os.Getenv(behaviourVariable); behaviour != "" {
		if err := playDSH(behaviour, os.Args[1:]); err != nil {
			fmt.Fprintln(os.Stderr, err)
		}
		os.Exit(1)
	}
	os.Exit(m.Run())
}

func playDSH(behaviour string, args []string) error {
	home := os.Getenv("DSH_HOME")
	switch {
	case os.Getenv("DSH_BASE_URL") != "":
		return errors.New("the bridge's launch URL came along")
	case behaviour == "old" && slices.Contains(args, "--no-open"):
		return errors.New("error: unknown option '--no-open'")
	case behaviour == "broken":
		return errors.New(strings.Repeat("noise\n", 100) + "dsh web: http://127.0.0.1:1/?token=" + secret + "\nError: no such profile")
	case behaviour == "silent":
		alive := flock.New(filepath.Join(home, "alive"))
		defer alive.Close()
		if err := alive.Lock(); err != nil {
			return err
		}
	}
	if err := os.WriteFile(filepath.Join(home, fmt.Sprint(os.Getpid(), ".pid")), nil, 0o600); err != nil {
		return err
	}
	for limit := time.Now().Add(time.Minute); behaviour == "slow" && time.Now().Before(limit); time.Sleep(10 * time.Millisecond) {
		if _, err := os.Stat(filepath.Join(home, "go")); err == nil {
			break
		}
	}
	if behaviour == "silent" {
		time.Sleep(2 * time.Minute)
		return nil
	}
	host, err := remotehost.Start(remotehost.Options{Address: "127.0.0.1:" + args[slices.Index(args, "--port")+1]})
	if err != nil {
		return err
	}
	host.SetStarting(true) // it listens before it says so
	time.Sleep(100 * time.Millisecond)
	if behaviour == "late" {
		time.Sleep(quietStart + socketWait + time.Second)
	}
	host.SetStarting(false)
	fmt.Println(readyLine, host.LaunchURL())
	time.Sleep(2 * time.Minute)
	return nil
}

// installDSH puts the stand-in on PATH, and returns a user who has --start-dsh and a free address.
func installDSH(t *testing.T, behaviour string) (user Options, address string) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	bin, name, script := t.TempDir(), "dsh", "#!/bin/sh\nexec '"+self+"' \"$@\"\n"
	if runtime.GOOS == "windows" {
		name, script = "dsh.cmd", "@\""+self+"\" %*\r\n"
	}
	if err := os.WriteFile(filepath.Join(bin, name), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", bin)
	t.Setenv(behaviourVariable, behaviour)
	t.Setenv("DSH_BASE_URL", "http://127.0.0.1:1/?token="+secret)
	user = newUser(t)
	user.Start = true
	t.Cleanup(func() {
		for _, pid := range started(user) {
			if process, err := os.FindProcess(pid); err == nil {
				_ = process.Kill()
			}
		}
	})
	return user, fmt.Sprint("http://127.0.0.1:", dshtest.FreePort())
}

func started(user Options) (pids []int) {
	entries, _ := os.ReadDir(user.DSHHome)
	for _, entry := range entries {
		if pid, err := strconv.Atoi(strings.TrimSuffix(entry.Name(), ".pid")); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

func TestBridgesStartOneDSHAndLogIn(t *testing.T) {
	for _, behaviour := range []string{"current", "old", "late"} {
		t.Run(behaviour, func(t *testing.T) {
			user, address := installDSH(t, behaviour)
			var bridges sync.WaitGroup
			for i, name := range []string{"127.0.0.1", "localhost", "127.0.0.1", "127.0.0.1"} {
				c := user.at(t, strings.Replace(address, "127.0.0.1", name, 1))
				bridges.Go(func() {
					time.Sleep(time.Duration(i) * 40 * time.Millisecond)
					if wire, err := c.Dial(t.Context(), nopListener{}); err != nil {
						t.Error(err)
					} else {
						wire.Close()
					}
				})
			}
			bridges.Wait()
			if pids := started(user); len(pids) != 1 {
				t.Fatalf("started %v", pids)
			}
			if info, err := os.Stat(user.at(t, address).logPath()); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
				t.Fatalf("the log: %v, %v", info, err)
			}
		})
	}
}

func TestTheFlagThatStartsDSHIsNamedIfItWouldWork(t *testing.T) {
	user, address := installDSH(t, "silent")
	user.Start = false
	fails(t, user.at(t, address), dsh.CodeUnreachable, "--start-dsh")
	t.Setenv("PATH", t.TempDir())
	if message := fails(t, user.at(t, address), dsh.CodeUnreachable); strings.Contains(message, "--start-dsh") {
		t.Errorf("with no dsh on PATH: %s", message)
	}
}

func TestTheStartOutlastsItsFirstCaller(t *testing.T) {
	user, address := installDSH(t, "slow")
	ctx, leave := context.WithCancel(t.Context())
	go func() {
		defer leave()
		for len(started(user)) == 0 && ctx.Err() == nil {
			time.Sleep(time.Millisecond)
		}
	}()
	if _, err := user.at(t, address).Dial(ctx, nopListener{}); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(user.DSHHome, "go"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if connects(t, user.at(t, address)); len(started(user)) != 1 {
		t.Fatalf("started %v", started(user))
	}
}

func TestAFailedStartShowsItsLastLines(t *testing.T) {
	user, address := installDSH(t, "broken")
	said := fails(t, user.at(t, address), codeStartFailed, "DSH web not reachable at "+address, "exit status 1", "no such profile")
	if strings.Contains(said, secret) || strings.Count(said, "noise") > shownLines {
		t.Fatal(said)
	}
	t.Setenv("PATH", t.TempDir())
	fails(t, user.at(t, address), codeStartFailed, "npm install")
}

func TestNoSecondDSHIsStartedOnAHome(t *testing.T) {
	user, address := installDSH(t, "current")
	connects(t, user.at(t, address))
	elsewhere := fmt.Sprint(dshtest.FreePort())
	fails(t, user.at(t, elsewhere), codeStartFailed, "already runs", address)

	user.StateDir = t.TempDir()
	announced := announce(t, remotehost.New(t, remotehost.Options{}), user.DSHHome)
	fails(t, user.at(t, elsewhere), codeStartFailed, "already runs", announced)
	if pids := started(user); len(pids) != 1 {
		t.Fatalf("started %v", pids)
	}
}

func TestDSHIsStartedOnlyWhereItWouldServe(t *testing.T) {
	user, address := installDSH(t, "current")
	fails(t, user.at(t, address+"/prefix"), dsh.CodeUnreachable)
	fails(t, user.at(t, strings.Replace(address, "http", "https", 1)), dsh.CodeUnreachable)
	fails(t, user.at(t, remotehost.New(t, remotehost.Options{}).URL), dsh.CodeLogin)
	if pids := started(user); len(pids) > 0 || user.at(t, "dsh.example:3080").given.startable() {
		t.Fatalf("started %v, or would for another machine", pids)
	}
}

func TestNoDSHIsStartedBesideAFrozenOne(t *testing.T) {
	user, address := installDSH(t, "current")
	user.Timeout = time.Second
	frozen, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer frozen.Close()
	record := fmt.Sprintf(`{"version":1,"port":%d,"secret":"s"}`, frozen.Addr().(*net.TCPAddr).Port)
	check(t, os.MkdirAll(filepath.Join(user.DSHHome, "dshbridge"), 0o700))
	check(t, os.WriteFile(filepath.Join(user.DSHHome, "dshbridge", "companion-1.json"), []byte(record), 0o600))
	fails(t, user.at(t, address), codeStartFailed, "already runs", frozen.Addr().String())

	frozen.Close() // Its file stays, as after a kill.
	user.Timeout = time.Minute
	connects(t, user.at(t, address))
}

func TestNoDSHIsStartedWhereDesktopMayRun(t *testing.T) {
	user, address := installDSH(t, "current")
	addProfile := func(name string) { check(t, os.MkdirAll(filepath.Join(user.DSHHome, "profiles", name), 0o700)) }
	addProfile("desktop")
	fails(t, user.at(t, address), codeStartFailed, "DSH Desktop's home", "dshbridge install")

	installer := companion.Installer{Client: companion.New(user.DSHHome, time.Second), Profile: "desktop", Out: io.Discard}
	check(t, installer.Install(t.Context()))
	fails(t, user.at(t, address), codeStartFailed, "open or restart")
	if pids := started(user); len(pids) > 0 {
		t.Fatalf("started %v", pids)
	}
	addProfile("web") // The user runs both, and Desktop would announce itself.
	connects(t, user.at(t, address))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
