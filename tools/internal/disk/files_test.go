package disk

import (
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
)

func TestRemoveAllOutlastsAWriter(t *testing.T) {
	dir := t.TempDir()
	begun := make(chan struct{})
	var writer sync.WaitGroup
	defer writer.Wait()
	writer.Go(func() {
		for i := range 400 {
			_ = os.Mkdir(filepath.Join(dir, strconv.Itoa(i)), 0o700) // which fails once the folder is gone
			if i == 100 {
				close(begun)
			}
		}
	})
	<-begun
	if err := RemoveAll(dir); err != nil || Exists(dir) {
		t.Errorf("the folder is left: %v", err)
	}
}
