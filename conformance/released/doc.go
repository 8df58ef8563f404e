// Package released holds this build to what each release offered and stored.
// testdata has a folder for each release, which that release wrote and nobody edits.
// Its tasks.txtar was made on a real DSH and holds the logs of the sessions, so its tests need one.
package released
