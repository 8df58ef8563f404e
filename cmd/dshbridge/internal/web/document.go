package web

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"net/http"
	"strings"
)

var (
	//go:embed base.css
	baseCSS string
	//go:embed base.js
	baseJS string
)

// A Document is a page's source. Its style follows base.css, and its script follows base.js, in
// one module. Nothing else runs or loads, and the script can add text but no markup.
type Document struct {
	// HTML has <style>/*style*/</style>, <body data-key="{{key}}"> and <script type="module">/*script*/</script>.
	HTML          string
	Style, Script string
}

// serveDocument sends the same empty page to everyone, since it also says how to log in. Only a
// link adds something: the tab's key.
func (p *Page) serveDocument(w http.ResponseWriter, r *http.Request) {
	// A browser's prefetch must not use up the link.
	opened := r.Method == http.MethodGet && r.Header.Get("Sec-Purpose") == ""
	status, key := http.StatusOK, ""
	if opened && p.links.spend(r.URL.Query().Get("link")) {
		key = p.keys.issue()
	} else if refused := p.authorize(r); refused != nil {
		status = refused.Status
	}
	document := p.options.Document
	style, script := baseCSS+document.Style, baseJS+document.Script
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; script-src "+hashSource(script)+"; style-src "+hashSource(style)+
		"; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'")
	w.WriteHeader(status)
	w.Write([]byte(strings.NewReplacer("{{key}}", key, "/*style*/", style, "/*script*/", script).Replace(document.HTML)))
}

func hashSource(inline string) string {
	sum := sha256.Sum256([]byte(inline))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
