package web

import (
	"crypto/rand"
	"crypto/sha256"
	"maps"
	"sync"
	"time"
)

// secrets are random, and expire. They are kept by their hash, so the
// time that a lookup takes tells nothing about them.
type secrets struct {
	lifetime time.Duration

	mu      sync.Mutex
	expires map[[sha256.Size]byte]time.Time
}

func newSecrets(lifetime time.Duration) *secrets {
	return &secrets{lifetime: lifetime, expires: map[[sha256.Size]byte]time.Time{}}
}

func (s *secrets) issue() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	// Without its monotonic reading a time also runs while the machine sleeps.
	now := time.Now().Round(0)
	maps.DeleteFunc(s.expires, func(_ [sha256.Size]byte, expiry time.Time) bool { return !now.Before(expiry) })
	secret := rand.Text()
	s.expires[sha256.Sum256([]byte(secret))] = now.Add(s.lifetime)
	return secret
}

// younger reports whether a secret is valid, and was issued less than this long ago.
func (s *secrets) younger(secret string, age time.Duration) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return time.Now().Before(s.expires[sha256.Sum256([]byte(secret))].Add(min(age-s.lifetime, 0)))
}

// spend reports whether a secret was valid, which it then is no more.
func (s *secrets) spend(secret string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	hash := sha256.Sum256([]byte(secret))
	defer delete(s.expires, hash)
	return time.Now().Before(s.expires[hash])
}
