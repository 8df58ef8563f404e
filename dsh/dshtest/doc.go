// Package dshtest runs a real DSH on a scripted model, offline, and drives the
// built bridge against it. It serves the tests, the demo and the benchmark, and
// shares no code with the bridge, so that a fault cannot hide in both. It is no
// part of the product's API, and may change in any release.
//
// These variables steer it:
//
//	DSHBRIDGE_TEST_REAL=1  run the tests that need DSH, instead of skipping them
//	DSHBRIDGE_CACHE        where Node, DSH and built binaries are kept
//	DSHBRIDGE_BIN          a bridge binary to use instead of building one
//	DSH_VERSION            the Release to run: 0.2 (the default), 0.2-pip, 0.1, or a version on npm
package dshtest
