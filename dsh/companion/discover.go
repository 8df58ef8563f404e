package companion

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"dshbridge/internal/atomicfile"
)

// A Host is a running DSH whose companion has just proved itself.
type Host struct {
	URL       string // such as http://127.0.0.1:PORT
	LaunchURL string // logs in to it, so it is a secret; empty without a login, or with the companion for commands only
}

// discoverTimeout is generous, since taking a busy DSH for a dead one could start a second.
const discoverTimeout = 5 * time.Second

// Discover lists the DSH processes on dshHome whose companion answers now, newest first.
func Discover(ctx context.Context, dshHome string) []Host {
	records := readRecords(dshHome)
	hosts := make([]Host, len(records))
	var pings sync.WaitGroup
	for i, r := range records {
		pings.Go(func() {
			conn := r.connect(ctx, r.urls()...)
			if conn == nil {
				return
			}
			// The ping makes the companion publish a launch URL that came after it loaded.
			now, ok := readRecord(r.path)
			if ok && now.Secret == r.Secret {
				hosts[i] = Host{URL: conn.baseURL, LaunchURL: strings.Replace(now.LaunchURL, r.url(), conn.baseURL, 1)}
			}
		})
	}
	pings.Wait()
	return slices.DeleteFunc(hosts, func(h Host) bool { return h.URL == "" })
}

// A record is a discovery file. A killed DSH leaves its own behind.
type record struct {
	Version   int    `json:"version"`
	Port      int    `json:"port"`
	Origin    string `json:"origin"`
	Started   int64  `json:"started"`
	Secret    string `json:"secret"`
	LaunchURL string `json:"launchUrl"`
	path      string
}

// url is where DSH listens. The companion of an earlier dshbridge gave only the port.
func (r record) url() string { return cmp.Or(r.Origin, fmt.Sprintf("http://127.0.0.1:%d", r.Port)) }

// urls adds the name localhost, since a certificate may have that and not the address.
func (r record) urls() []string {
	port, isLocalTLS := strings.CutPrefix(r.url(), "https://127.0.0.1:")
	if isLocalTLS {
		return []string{r.url(), "https://localhost:" + port}
	}
	return []string{r.url()}
}

// connect reaches the record's companion at the first of the addresses where it answers, if any.
func (r record) connect(ctx context.Context, urls ...string) *Conn {
	for _, url := range urls {
		conn := &Conn{baseURL: url, secret: r.Secret, timeout: discoverTimeout}
		if r.Version == version && conn.ping(ctx) == nil {
			return conn
		}
	}
	return nil
}

func recordsDir(home string) string { return filepath.Join(home, "dshbridge") }

// readRecords gives the readable discovery files, newest first.
func readRecords(home string) []record {
	var records []record
	entries, _ := os.ReadDir(recordsDir(home))
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, "companion-") && strings.HasSuffix(name, ".json") {
			if r, ok := readRecord(filepath.Join(recordsDir(home), name)); ok {
				records = append(records, r)
			}
		}
	}
	slices.SortFunc(records, func(a, b record) int { return cmp.Compare(b.Started, a.Started) })
	return records
}

func readRecord(path string) (record, bool) {
	r := record{path: path}
	data, err := atomicfile.Read(path)
	ok := err == nil && json.Unmarshal(data, &r) == nil && (r.Version > version || r.Version == version && r.Secret != "")
	return r, ok
}

// Addresses lists where the companions of the home have said they listen, whether or not they still do.
func (c *Client) Addresses() (urls []string) {
	for _, r := range readRecords(c.home) {
		urls = append(urls, r.url())
	}
	return urls
}
