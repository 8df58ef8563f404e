package dshtest

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// StoreLog puts a session where DSH finds it, as if DSH had stored it. The log is JSON lines: the
// header, then the events. The session's folder must have only letters, digits and ._- in its names.
func (h *Host) StoreLog(log []byte) error {
	headerEnd := bytes.IndexByte(log, '\n') + 1
	var header struct {
		Version int
		ID, Cwd string
	}
	if err := json.Unmarshal(log[:headerEnd], &header); err != nil {
		return fmt.Errorf("a log's header: %w", err)
	}
	project := "-" + strings.ReplaceAll(header.Cwd, "/", "-") + "--"
	dir := filepath.Join(h.Home, "sessions", project, header.ID)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	name := "session.jsonl.zstd"
	if header.Version > 0 {
		name = fmt.Sprintf("session.v%d.jsonl.zstd", header.Version)
	}
	return os.WriteFile(filepath.Join(dir, name), slices.Concat(zstdFrame(log[:headerEnd]), zstdFrame(log[headerEnd:])), 0o600)
}

// zstdFrame holds data in raw blocks, which need no compressor (RFC 8878).
func zstdFrame(data []byte) []byte {
	const window = 128 << 10
	frame := []byte{0x28, 0xb5, 0x2f, 0xfd, 0, 7 << 3} // the magic number, no options, that window
	for block := range slices.Chunk(data, window) {
		frame = append(frame, binary.LittleEndian.AppendUint32(nil, uint32(len(block))<<3)[:3]...)
		frame = append(frame, block...)
	}
	return append(frame, 1, 0, 0) // an empty last block
}
