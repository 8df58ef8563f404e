package settings

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"dshbridge/cmd/dshbridge/internal/web"
	"dshbridge/cmd/dshbridge/internal/web/board"
	"dshbridge/internal/versioned"
)

const linkPath = Path + "/link"

var recordFormat = versioned.Format{Version: 1}

// A record tells other processes of the user where a server is. Each port has
// its own, since several servers can share a state folder.
type record struct {
	versioned.Header
	Endpoint string    `json:"endpoint"`
	Secret   string    `json:"secret"`
	Started  time.Time `json:"started"`
}

type linkReply struct {
	Secret string `json:"pass"`
}

func recordsDir(stateDir string) string { return filepath.Join(stateDir, "servers") }

// Announce lets Find reach this page, until withdraw is called.
func (p *Page) Announce(stateDir string) (withdraw func(), err error) {
	own := record{Endpoint: p.options.Endpoint.String(), Secret: p.recordSecret, Started: time.Now()}
	path := filepath.Join(recordsDir(stateDir), url.QueryEscape(p.options.Endpoint.Host)+".json")
	return func() {
		// A successor may have taken the port while this server was finishing its calls.
		var now record
		if recordFormat.Read(path, &now) == nil && now.Secret == own.Secret {
			os.Remove(path)
		}
	}, recordFormat.Write(path, &own)
}

func (p *Page) newLink(r *http.Request) (any, error) {
	if refused := requireBearer(r, p.recordSecret); refused != nil {
		return nil, refused
	}
	return linkReply{p.web.NewLinkSecret()}, nil
}

// A Server is a running `dshbridge http`.
type Server struct {
	Endpoint *url.URL
	Link     string // opens its page once
}

// BoardLink is Link for the board. The two have one secret, so only one of them can be used.
func (s Server) BoardLink() string { return strings.Replace(s.Link, Path, board.Path, 1) }

// Find returns the newest server that announced itself in the state folder and still answers.
func Find(ctx context.Context, stateDir string) (Server, error) {
	records, problem := readRecords(stateDir)
	for _, r := range records {
		if server, err := r.requestLink(ctx); err == nil {
			return server, nil
		}
	}
	if problem != nil {
		return Server{}, problem
	}
	return Server{}, fmt.Errorf("no server is running with the state folder %s: start one with `dshbridge http`", stateDir)
}

// readRecords returns the readable records, newest first, and why any was left out.
func readRecords(stateDir string) (records []record, problem error) {
	entries, err := os.ReadDir(recordsDir(stateDir))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		path := filepath.Join(recordsDir(stateDir), entry.Name())
		if filepath.Ext(path) != ".json" {
			continue
		}
		var r record
		err := recordFormat.Read(path, &r)
		switch {
		case err == nil:
			records = append(records, r)
		case versioned.IsDamaged(err):
			problem = fmt.Errorf("%w: delete it, and start `dshbridge http` again", err)
		default:
			problem = err
		}
	}
	slices.SortFunc(records, func(a, b record) int { return b.Started.Compare(a.Started) })
	return records, problem
}

func (r record) requestLink(ctx context.Context) (Server, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	endpoint, err := url.Parse(r.Endpoint)
	if err != nil {
		return Server{}, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, endpoint.ResolveReference(&url.URL{Path: linkPath}).String(), nil)
	if err != nil {
		return Server{}, err
	}
	request.Header.Set("Authorization", "Bearer "+r.Secret)
	// Neither a proxy nor a redirect may get the secret.
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return Server{}, err
	}
	defer response.Body.Close()
	var answer linkReply
	if json.NewDecoder(io.LimitReader(response.Body, 1<<10)).Decode(&answer) != nil || answer.Secret == "" {
		return Server{}, errors.New("another program has the port")
	}
	return Server{endpoint, web.Link(endpoint.Host, Path, answer.Secret)}, nil
}
