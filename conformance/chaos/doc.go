// Package chaos holds the tests in which many callers use the bridge while connections are cut,
// replies are delayed, and the bridge, its supervisor and DSH are killed. Some prompts are tasks
// with a check or a limit, whose work is then landed in one checkout.
//
//	DSHBRIDGE_CHAOS_SEED  the seed of the prompts and faults, instead of a random one
//	DSHBRIDGE_SOAK_TURNS  how many turns TestSoak does; without it, that test is skipped
//
// A seed fixes each prompt and the order of the faults. How they interleave is left to the machine.
package chaos
