// Package price turns tokens into dollars.
package price

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"strings"

	"dshbridge/dsh"
	"dshbridge/internal/textfile"
	"dshbridge/internal/versioned"
)

// A Price is US dollars for a million tokens.
type Price struct{ CacheHit, CacheMiss, Output float64 }

// A Table has the prices of models, by their ids in lower case.
type Table map[string]Price

// listed is DeepSeek's list prices at peak hours as of 2026-12-08. Off-peak they are half.
var listed = Table{
	"deepseek-flash":               {0.006, 0.30, 1.20},
	"deepseek-v4-flash":            {0.006, 0.30, 1.20},
	"deepseek-v4-flash-vision-exp": {0.006, 0.30, 1.20},
	"deepseek-v4-pro":              {0.044, 1.32, 3.96},
}

const example = `{"version": 1, "models": {"MODEL": {"cacheHit": 0.006, "cacheMiss": 0.3, "output": 1.2}}}`

var format = versioned.Format{Version: 1, Strict: true}

// Load returns the list prices with those of a file over them. The file may be missing or empty.
// With a faulty one no model has a price, since the list's may be what the user meant to correct.
func Load(path string) (Table, error) {
	text, err := textfile.Read(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(bytes.TrimSpace(text)) == 0 {
		return listed, nil
	}
	var table Table
	if err == nil {
		table, err = parse(path, text)
	}
	if errors.Is(err, versioned.ErrNewer) {
		return nil, fmt.Errorf("cannot read the prices: %w", err)
	}
	var damaged *versioned.DamagedError
	if errors.As(err, &damaged) {
		err = damaged.Cause
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the prices in %s: %w. Write it as %s", path, err, example)
	}
	return table, nil
}

func parse(path string, text []byte) (Table, error) {
	var file struct {
		versioned.Header
		Models map[string]struct{ CacheHit, CacheMiss, Output *float64 }
	}
	file.Version = format.Version // A person writes this file, and may leave the version out.
	if err := format.Decode(path, text, &file); err != nil {
		return nil, err
	}
	table := maps.Clone(listed)
	for model, p := range file.Models {
		if p.CacheHit == nil || p.CacheMiss == nil || p.Output == nil || min(*p.CacheHit, *p.CacheMiss, *p.Output) < 0 {
			return nil, fmt.Errorf("%q needs cacheHit, cacheMiss and output, each 0 or more", model)
		}
		table[strings.ToLower(model)] = Price{*p.CacheHit, *p.CacheMiss, *p.Output}
	}
	return table, nil
}

// Has reports whether a model has a price.
func (t Table) Has(model string) bool {
	_, known := t[strings.ToLower(model)]
	return known
}

// Cost sums the requests of turns, and reports whether each had a price. A request that names no
// model, as a failed one does not, counts as one to the last model named.
func (t Table) Cost(turns []dsh.TurnLog) (dollars float64, known bool) {
	var model string
	var unnamed []dsh.Usage
	known = true
	add := func(u dsh.Usage) {
		p := t[strings.ToLower(model)]
		known = known && (u == dsh.Usage{} || t.Has(model))
		dollars += (float64(u.CacheRead)*p.CacheHit + float64(u.Input+u.CacheWrite)*p.CacheMiss + float64(u.Output)*p.Output) / 1e6
	}
	for _, turn := range turns {
		for _, charge := range turn.Charges {
			if charge.Model == "" {
				unnamed = append(unnamed, charge.Usage)
				continue
			}
			model = charge.Model
			add(charge.Usage)
		}
	}
	for _, usage := range unnamed {
		add(usage)
	}
	return dollars, known
}

// Round rounds up to a millionth of a dollar, so that a cost is short and still an upper bound.
func Round(dollars float64) float64 { return math.Ceil(math.Round(dollars*1e9)/1e3) / 1e6 }
