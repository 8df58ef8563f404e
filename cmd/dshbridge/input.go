package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"dshbridge/internal/textfile"
)

// longestInput is the same as for a line over stdio.
const longestInput = 32 << 20

// readInput reads all of standard input, as text.
func readInput(ctx context.Context) (string, error) { return readText(ctx, "standard input", os.Stdin) }

// readFile is readInput for a file, which may be a pipe.
func readFile(ctx context.Context, name string) (string, error) {
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return readText(ctx, name, file)
}

func readText(ctx context.Context, name string, from io.Reader) (string, error) {
	return interruptible(ctx, func() (string, error) {
		text, err := io.ReadAll(io.LimitReader(from, longestInput+1))
		if len(text) > longestInput {
			return "", fmt.Errorf("%s has more than %d MiB. Put so long a text in a file, and name the file in the prompt", name, longestInput>>20)
		}
		if err == nil {
			text, err = textfile.Decode(name, text)
		}
		return string(text), err
	})
}

// readLine reads the first line of standard input, and does not wait for the input to end.
func readLine(ctx context.Context) (string, error) {
	return interruptible(ctx, func() (string, error) {
		line, _ := bufio.NewReader(os.Stdin).ReadBytes('\n') // the last line may have no end
		text, err := textfile.Decode("standard input", line)
		// In UTF-16LE the line's end is cut in half, which decodes as U+FFFD.
		return strings.TrimSuffix(string(text), "\uFFFD"), err
	})
}

// interruptible leaves a read of standard input behind when ctx ends, since it cannot be stopped.
func interruptible(ctx context.Context, read func() (string, error)) (string, error) {
	var text string
	done := make(chan error, 1)
	go func() {
		var err error
		text, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return text, err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// inputIsPiped is false for a terminal, and for the null device that a script or a service has.
func inputIsPiped() bool {
	info, err := os.Stdin.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice == 0
}
