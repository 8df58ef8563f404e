package dshtest

import (
	"cmp"
	"os"
	"testing"
)

// A Release is a real DSH that can be installed: one of the constants, or a version on npm.
type Release string

const (
	// V01 is DSH 0.1.0 from npm. It speaks the classic wire.
	V01 Release = "0.1"
	// V02 is DSH 0.2.1 from PyPI, with its one broken import mended. It speaks the remote wire.
	V02 Release = "0.2"
	// V02Pip is V02 as pip leaves it, without the workspace/* calls.
	V02Pip Release = "0.2-pip"
)

// Version is the release's version as DSH prints it.
func (r Release) Version() string {
	switch r {
	case V01:
		return "0.1.0-rc.8"
	case V02, V02Pip:
		return "0.2.1-rc.2"
	}
	return string(r)
}

// Chosen is the release that New and Start run: DSH_VERSION, else V02.
func Chosen() Release { return cmp.Or(namedRelease(), V02) }

func namedRelease() Release { return Release(os.Getenv("DSH_VERSION")) }

// EachRelease runs a subtest for V01 and one for V02, or only one for the release that DSH_VERSION names.
func EachRelease(t *testing.T, test func(t *testing.T, release Release)) {
	t.Helper()
	releases := []Release{V01, V02}
	if namedRelease() != "" {
		releases = []Release{namedRelease()}
	}
	for _, release := range releases {
		t.Run(string(release), func(t *testing.T) { test(t, release) })
	}
}

// EachHost is EachRelease with a new Host for each subtest.
func EachHost(t *testing.T, test func(t *testing.T, host *Host)) {
	t.Helper()
	EachRelease(t, func(t *testing.T, release Release) { test(t, release.New(t)) })
}
