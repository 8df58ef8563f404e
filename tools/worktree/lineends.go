package worktree

import "bytes"

func toLF(text []byte) []byte { return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")) }

// withLineEndsOf gives each line of text the end that it has in model, and a
// new line the end that is commonest there.
func withLineEndsOf(model, text []byte) []byte {
	spellings := map[string][][]byte{}
	for line := range bytes.Lines(model) {
		key := string(toLF(line))
		spellings[key] = append(spellings[key], line)
	}
	mostlyCRLF := 2*bytes.Count(model, []byte("\r\n")) >= bytes.Count(model, []byte("\n"))
	var result []byte
	for line := range bytes.Lines(text) {
		known := spellings[string(line)]
		if len(known) > 0 {
			spellings[string(line)] = known[1:]
			line = known[0]
		} else if mostlyCRLF {
			line = bytes.ReplaceAll(toLF(line), []byte("\n"), []byte("\r\n"))
		}
		result = append(result, line...)
	}
	return result
}
